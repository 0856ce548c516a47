// An inner loop goes to groups of threads, or to the threads of a team.
// SHOW: ;|loop |parallel|reduce
void copy(int n, double *restrict to, const double *restrict from) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[i * n + j] = from[i * n + j];
}

void sums(int n, double *to, const double *from) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    double sum = 0;
#pragma omp simd reduction(+: sum)
    for (int j = 0; j < n; j++) sum += from[i * n + j];
    to[i] = sum;
  }
}

void padded(int nx, int ny, int nz, int rows, int pitch, double *a) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < nx; i++)
    for (int j = 0; j < ny; j++)
      for (int k = 0; k < nz; k++) a[(i * rows + j) * pitch + k] = 0;
}

void counts(int n, int *restrict to, const double *restrict from) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    int count = 0, end = i + 100;
    if (end > n) end = n;
    for (int j = i > 100 ? i - 100 : 0; j < end; j++) count += from[i * n + j] > 0;
    to[i] = count;
  }
}

void running_sums(int n, double *a) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    double sum = 0;
#pragma omp simd reduction(inscan, +: sum)
    for (int j = 0; j < n; j++) {
      sum += a[i * n + j];
#pragma omp scan inclusive(sum)
      a[i * n + j] = sum;
    }
  }
}

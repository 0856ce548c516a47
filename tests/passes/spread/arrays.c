// The inner loops are spread past a scratch array and a reduced one, and the collapsed loops are interchanged.
// SHOW: ;
void f(int n, double *restrict to, double *restrict peaks) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double t[3];
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < 3; k++) t[k] = j * k;
      to[i * n + j] = t[j % 3];
    }
  }
#pragma omp target teams distribute parallel for reduction(max: peaks[:n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (to[i * n + j] > peaks[j]) peaks[j] = to[i * n + j];
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[j * n + i] = 0;
}

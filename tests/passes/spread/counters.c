// Each of these inner loops is spread.
// SHOW: ;
#define MIN(a, b) ((a) < (b) ? (a) : (b))
void f(int n, int step, double *restrict to) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (double *at = to + i * n, *end = at + n; at != end; at++) *at = 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (unsigned long j = n; j--;) to[i * n + j] = 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j += step) to[i * n + j] = 0;
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 32)
    for (int jj = 0; jj < n; jj += 32)
      for (int i = ii; i < MIN(ii + 32, n); i++)
        for (int j = jj; j < MIN(jj + 32, n); j++) to[i * n + j] = 0;
}

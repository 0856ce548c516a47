#include <stdio.h>
#include <stdlib.h>
int main(void) {
  double *v = calloc(5000, sizeof *v);
#pragma omp target enter data map(to: v[0:5000])
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 5000; i++)
    v[i] = i;
#pragma omp target exit data map(release: v[0:5000])
  printf("%g\n", v[4999]); // FINDS: stale-read
}

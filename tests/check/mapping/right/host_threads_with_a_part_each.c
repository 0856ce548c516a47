#include <stdlib.h>
int main(void) {
  int part = 301, *v = calloc(4 * part, sizeof *v), wrong = 0;
#pragma omp target data map(to: v[0:4 * part])
#pragma omp parallel for num_threads(4) reduction(+: wrong)
  for (int start = 0; start < 4 * part; start += part)
    for (int step = 1; step <= 20; step++) {
#pragma omp target teams distribute parallel for
      for (int i = start; i < start + part; i++)
        v[i]++;
#pragma omp target update from(v[start:part])
      for (int i = start; i < start + part; i++)
        wrong += ++v[i] != 2 * step;
#pragma omp target update to(v[start:part])
    }
  return wrong;
}

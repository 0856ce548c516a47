#include <stdlib.h>
int main(void) {
  int count = 50000, *v = calloc(count, sizeof *v), sum = 0;
#pragma omp target enter data map(to: v[0:count])
  for (int i = 40000; i < 40100; i++)
    v[i] = 1;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < count; i++)
    sum += v[i]; // FINDS: stale-read
  return sum != 100;
}

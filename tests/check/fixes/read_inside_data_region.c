// SAYS: add `#pragma omp target update from(v[0:n])` before line 11
#include <stdlib.h>
int main(void) {
  int n = 50, sum = 0, *v = calloc(n, sizeof *v);
#pragma omp target data map(tofrom: v[0:n])
  for (int step = 0; step < 2; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      v[i]++;

    for (int i = 0; i < n; i++) {
      sum += v[i]; // FINDS: stale-read
    }
  }
  return sum != 150;
}

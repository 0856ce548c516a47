// The second reference keeps `from` from copying.
#include <stdio.h>
int main(void) {
  int v[8] = {0};
#pragma omp target enter data map(to: v)
#pragma omp target enter data map(to: v)
#pragma omp target
  v[0] = 1;
#pragma omp target exit data map(from: v)
  printf("%d\n", v[0]); // FINDS: stale-read
}

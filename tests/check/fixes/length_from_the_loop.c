// SAYS: add `map(tofrom: v[0:n])`
#include <stdlib.h>
static void fill(int *v, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    v[i] = i; // FINDS: unmapped-access
}
int main(void) {
  int *few = calloc(8, sizeof(int)), *many = calloc(64, sizeof(int));
  fill(few, 8);
  fill(many, 64);
  return many[63] != 63;
}

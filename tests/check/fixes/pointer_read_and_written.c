// SAYS: add `map(tofrom: v[0:8])` at line 8
// SAYS: add `map(tofrom: w[0:8])` at line 8
#include <stdlib.h>
int main(void) {
  int *v = calloc(8, sizeof *v), *w = calloc(8, sizeof *w);
  v[7] = w[7] = 7;

#pragma omp target
  for (int i = 0; i < 8; i++) {
    v[i] *= 2;       // FINDS: unmapped-access
    w[i] = w[i] + 1; // FINDS: unmapped-access
  }
  return v[7] != 14 || w[7] != 8;
}

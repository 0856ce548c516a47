// SAYS: write `map(from: v)` at line 8
#include <string.h>
int main(void) {
  int v[8] = {0}, copy[8];
#pragma omp target enter data map(to: v)
#pragma omp target
  v[3] = 5;
#pragma omp target exit data map(release: v)
  memcpy(copy, v, sizeof v); // FINDS: stale-read
  return copy[3] != 5;
}

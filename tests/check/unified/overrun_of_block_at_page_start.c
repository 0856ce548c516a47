// The block starts a page, so the allocator keeps its size on another.
#include <stdlib.h>
#pragma omp requires unified_shared_memory
int main(void) {
  int *v, sum = 0;
  do v = calloc(100, sizeof *v); while ((long)v % 4096);
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i <= 100; i++) sum += v[i]; // FINDS: out-of-bounds
}

// The device's pointers stay attached as they were.
#include <stdlib.h>
struct grids { int *old, *new; };
int main(void) {
  struct grids g = {calloc(8, sizeof(int)), calloc(8, sizeof(int))};
#pragma omp target enter data map(to: g, g.old[0:8], g.new[0:8])
  int *swap = g.old;
  g.old = g.new, g.new = swap;
#pragma omp target
  g.new[0] = 1; // FINDS: stale-read
}

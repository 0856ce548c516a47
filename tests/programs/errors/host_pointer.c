// Mapping a struct does not map what its members point to.
#include <stdlib.h>

struct vector { int length, *items; };

int main(void) {
  struct vector v = {4, calloc(4, sizeof(int))};
#pragma omp target map(tofrom: v)
  v.items[0] = 1; // FAULT: host
}

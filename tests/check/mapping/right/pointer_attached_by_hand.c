// Each side has its own value for the one pointer.
#include <stdlib.h>
struct vector { int *items; };
int main(void) {
  struct vector v = {calloc(8, sizeof(int))};
  int *items = v.items;
#pragma omp target enter data map(to: v)
#pragma omp target enter data map(to: items[0:8])
#pragma omp target
  v.items = items;
#pragma omp target
  v.items[3] = 3;
#pragma omp target exit data map(from: items[0:8]) map(release: v)
  return v.items[3] != 3;
}

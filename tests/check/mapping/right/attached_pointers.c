#include <stdlib.h>
struct vector { int count, *items; };
int main(void) {
  struct vector v = {8, calloc(8, sizeof(int))};
#pragma omp target enter data map(alloc: v) map(to: v.items[0:8])
#pragma omp target update to(v.count)
#pragma omp target
  for (int i = 0; i < v.count; i++)
    v.items[i] = i;
#pragma omp target update from(v)
#pragma omp target exit data map(from: v.items[0:8])
#pragma omp target exit data map(delete: v)
  return v.items[7] != 7;
}

#include <stdlib.h>
int main(void) {
  int count = 1000, *old = calloc(count, sizeof(int)), *new = calloc(count, sizeof(int));
#pragma omp target enter data map(to: old[0:count]) map(alloc: new[0:count])
  for (int step = 0; step < 5; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++)
      new[i] = old[i] + 1;
    int *swap = old;
    old = new, new = swap;
  }
#pragma omp target exit data map(from: old[0:count]) map(delete: new[0:count])
  return old[7] != 5;
}

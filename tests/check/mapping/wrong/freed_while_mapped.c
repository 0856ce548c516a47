// The next block has the same address, so it counts as present, with the old contents.
#include <stdlib.h>
int main(void) {
  int first = 0, *v = malloc(400);
  for (int i = 0; i < 100; i++)
    v[i] = 1;
#pragma omp target enter data map(to: v[0:100])
  v = realloc(v, 400);
  v[50] = 2;
#pragma omp target map(to: v[0:100]) map(from: first)
  first = v[50]; // FINDS: stale-read
  return first != 2;
}

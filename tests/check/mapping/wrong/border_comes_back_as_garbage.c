// `from` copies back all of the array, also what the kernel left alone.
#include <stdio.h>
int main(void) {
  int v[64] = {0};
#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 1; i < 63; i++)
    v[i] = i;
  printf("%d\n", v[1]);
  printf("%d\n", v[0]); // FINDS: uninitialized-read
}

#include <stdio.h>
int main(void) {
  int v[8] = {0};
#pragma omp target map(from: v) nowait
  for (int i = 0; i < 8; i++)
    v[i] = i;
  printf("%d\n", v[7]); // FINDS: stale-read
#pragma omp taskwait
  printf("%d\n", v[7]);
}

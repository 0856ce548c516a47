#include <stdio.h>
int main(void) {
  int v[4] = {0};
#pragma omp target data map(tofrom: v)
  v[2] = 5;
  printf("%d\n", v[2]); // FINDS: stale-read
}

#include <stdio.h>
int main(void) {
  int v[8] = {0};
#pragma omp target data map(to: v)
  {
#pragma omp target
    v[0] = 1;
#pragma omp target update to(v)
    printf("%d\n", v[0]); // FINDS: stale-read
  }
}

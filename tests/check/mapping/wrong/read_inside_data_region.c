#include <stdio.h>
int main(void) {
  int v[64] = {0};
#pragma omp target data map(tofrom: v)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++)
      v[i] = i;
    printf("%d\n", v[9]); // FINDS: stale-read
  }
  printf("%d\n", v[9]);
}

#include <stdio.h>
int main(void) {
  int v[64] = {0};
#pragma omp target data map(to: v)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++)
      v[i] = i + 1;
#pragma omp target update from(v[0:32])
    printf("%d\n", v[31]);
    printf("%d\n", v[32]); // FINDS: stale-read
  }
}

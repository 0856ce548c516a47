#include <stdlib.h>
int main(void) {
  int *before = calloc(6, sizeof(int)), *block = calloc(8, sizeof(int)), *v = block - 1;
#pragma omp target map(v[1:8])
  for (int i = 1; i <= 8; i++)
    v[i] = i;
  return block[7] != 8 || before[0];
}

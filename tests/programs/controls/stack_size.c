// `OMP_STACKSIZE` makes room for a recursion whose depth the compiler cannot forecast.
// ENV: OMP_STACKSIZE_DEV=80K
// DEVICES: sim driver gpu
#include <stdio.h>

static int walk(volatile int *left) {
  volatile char pad[200];
  pad[0] = 1;
  return --*left <= 0 ? 0 : pad[0] + walk(left) + pad[0];
}

int main(void) {
  int result = 0, left = 300;
#pragma omp target map(result, left)
  result = walk(&left);
  printf("%d\n", result); // PRINTS: 598
}

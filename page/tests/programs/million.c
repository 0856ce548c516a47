#include <stdio.h>

int main(void) {
  int a[4] = {0}, b[4] = {0}, c[4] = {0}, d[4] = {0};
#pragma omp target data map(a, b, c, d)
  for (int step = 0; step < 50000; step++) {
#pragma omp target map(a, b, c, d)
    a[0] += 1 + b[0] + c[0] + d[0];
    printf("step %d\n", step);
  }
  printf("%d\n", a[0]);
}

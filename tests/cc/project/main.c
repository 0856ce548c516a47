#include <omp.h>
#include <stdio.h>

#include "shapes.h"
static int run(int *result) {
#pragma omp target map(from: result[0:2])
  {
    result[0] = square(3);
    result[1] = omp_is_initial_device();
  }
  return result[0];
}

int main(void) {
  int result[2], before = run(result);
  scale = 1;
#pragma omp target update to(scale)
  printf("%d %d on the %s\n", before, sum_of_squares(10), result[1] ? "host" : "device");
}

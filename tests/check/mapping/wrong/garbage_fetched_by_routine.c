#include <omp.h>
#include <stdio.h>
int main(void) {
  int v[16] = {0}, *block = omp_target_alloc(sizeof v, 0);
#pragma omp target is_device_ptr(block)
  block[0] = 1;
  omp_target_memcpy(v, block, sizeof v, 0, 0, omp_get_initial_device(), 0);
  printf("%d\n", v[0]);
  printf("%d\n", v[1]); // FINDS: uninitialized-read
}

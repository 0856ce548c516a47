#include <omp.h>
int main(void) {
  int v[16] = {0}, last = 0, *block = omp_target_alloc(sizeof v, 0);
  omp_target_memcpy(block, v, sizeof v / 2, 0, 0, 0, omp_get_initial_device());
#pragma omp target is_device_ptr(block) map(from: last)
  last = block[15]; // FINDS: uninitialized-read
}

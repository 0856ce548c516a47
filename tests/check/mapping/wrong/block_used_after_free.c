#include <omp.h>
int main(void) {
  int *block = omp_target_alloc(64, 0);
  omp_target_free(block, 0);
#pragma omp target is_device_ptr(block)
  block[1] = 1; // FINDS: unmapped-access
}

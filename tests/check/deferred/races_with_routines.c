#include <omp.h>
int main(void) {
  int value = 0, host = omp_get_initial_device(), *block = omp_target_alloc(2 * sizeof *block, 0);
#pragma omp target nowait is_device_ptr(block)
  block[0] = 1;
  omp_target_memcpy(block, &value, sizeof value, sizeof value, 0, 0, host);
  omp_target_memcpy(&value, block, sizeof value, 0, 0, host, 0); // FINDS: data-race
#pragma omp taskwait
  omp_target_memcpy(&value, block, sizeof value, 0, 0, host, 0);

#pragma omp target nowait is_device_ptr(block)
  block[1] = block[0];
  omp_target_memcpy(&value, block, sizeof value, 0, 0, host, 0);
  omp_target_memcpy(block, &value, sizeof value, 0, 0, 0, host); // FINDS: data-race
  omp_target_free(block, 0); // FINDS: data-race
#pragma omp taskwait
}

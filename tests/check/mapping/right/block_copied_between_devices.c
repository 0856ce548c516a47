// ENV: FERRY_SIM_DEVICES=2
#include <omp.h>
int main(void) {
  int *first = omp_target_alloc(64, 0), *second = omp_target_alloc(64, 1), seen = 0;
#pragma omp target is_device_ptr(first) device(0)
  first[1] = 7;
  omp_target_memcpy(second, first, 64, 0, 0, 1, 0);
#pragma omp target is_device_ptr(second) map(from: seen) device(1)
  seen = second[1];
  return seen != 7;
}

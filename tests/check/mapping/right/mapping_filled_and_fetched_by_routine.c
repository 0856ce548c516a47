#include <omp.h>
int main(void) {
  int v[8] = {1, 2}, host = omp_get_initial_device();
#pragma omp target data map(alloc: v)
  {
    int *on_device = omp_get_mapped_ptr(v, 0);
    omp_target_memcpy(on_device, v, sizeof v, 0, 0, 0, host);
    int second = v[1];
#pragma omp target
    v[0] += second;
    omp_target_memcpy(v, on_device, sizeof v, 0, 0, host, 0);
  }
  return v[0] != 3;
}

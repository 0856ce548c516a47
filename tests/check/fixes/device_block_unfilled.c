// SAYS: omp_target_memcpy
#include <omp.h>
int main(void) {
  int seen = 0, *block = omp_target_alloc(sizeof seen, 0);
#ifdef FIXED
  omp_target_memcpy(block, &seen, sizeof seen, 0, 0, 0, omp_get_initial_device());
#endif
#pragma omp target is_device_ptr(block) map(from: seen)
  seen = *block; // FINDS: uninitialized-read
  return seen;
}

// SAYS: the destination of this copy reaches outside its block, which has 16 bytes
// SAYS: the source of this copy reaches outside `few`, which has 2 elements
#include <omp.h>
int main(void) {
  int *block = omp_target_alloc(16, 0), host = omp_get_initial_device(), many[8] = {0}, few[2] = {0};
  omp_target_memcpy(block, many, sizeof many, 0, 0, 0, host); // FINDS: out-of-bounds
  omp_target_memcpy(many, block, 4, 0, 16, host, 0);          // FINDS: out-of-bounds
  omp_target_memcpy(block, few, 16, 0, 0, 0, host);           // FINDS: out-of-bounds
}

// The finding outlives the crash that follows it.
#include <omp.h>
int main(void) {
  int *block = omp_target_alloc(64, 0);
  block[0] = 1; // FINDS: unmapped-access
}

// All threads reach a barrier, but not the same one.
#include <omp.h>

int main(void) {
#pragma omp target parallel num_threads(64)
  if (omp_get_thread_num() < 32) {
#pragma omp barrier // FINDS: barrier-divergence
  } else {
#pragma omp barrier // FINDS: barrier-divergence
  }
}

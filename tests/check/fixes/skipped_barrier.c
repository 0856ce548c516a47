// Only some threads reach the barrier.
#include <omp.h>
int main(void) {
#pragma omp target parallel num_threads(64)
  {
    if (omp_get_thread_num() < 20) {
#ifndef FIXED
#pragma omp barrier // FINDS: barrier-divergence
#endif
    }
#ifdef FIXED
#pragma omp barrier
#endif
  }
}

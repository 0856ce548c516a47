// With `nowait` nothing waits, but the shares of the absent threads are never done.
#include <omp.h>
static int v[64];

int main(void) {
#pragma omp target parallel num_threads(8) map(v)
  {
    if (omp_get_thread_num() < 4) {
#pragma omp for nowait // FINDS: barrier-divergence // SAYS: only 4 of the region's 8 threads
      for (int i = 0; i < 64; i++)
        v[i] = 1;
    }
#pragma omp barrier
    for (int round = 0; round < 1 + omp_get_thread_num() % 2; round++) {
#pragma omp single nowait // FINDS: barrier-divergence
      {}
    }
  }
}

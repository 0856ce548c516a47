// Thread 0 skips the barrier that ends the loop.
#include <omp.h>
static int v[64];

int main(void) {
#pragma omp target parallel num_threads(64) map(v)
  if (omp_get_thread_num() > 0) {
#pragma omp for // FINDS: barrier-divergence
    for (int i = 0; i < 64; i++)
      v[i] = i;
  }
}

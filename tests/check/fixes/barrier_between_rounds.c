// SAYS: add `#pragma omp barrier` before line 11
#include <omp.h>
int main(void) {
  int sums[64] = {0};
#pragma omp target map(tofrom: sums)
  {
    int tile[64];
#pragma omp parallel num_threads(64)
    for (int round = 0; round < 3; round++) {
      int me = omp_get_thread_num();
      tile[me] = round * me; // FINDS: data-race
#pragma omp barrier
      sums[me] += tile[63 - me];
    }
  }
  return sums[0] != 3 * 63;
}

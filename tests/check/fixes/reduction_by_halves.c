// SAYS: end its body with a barrier
#include <omp.h>
int main(void) {
  int tile[32];
  for (int i = 0; i < 32; i++)
    tile[i] = i;
#pragma omp target parallel num_threads(32)
  for (int half = 16, me = omp_get_thread_num(); half; half /= 2) {
    if (me < half)
      tile[me] += tile[me + half]; // FINDS: data-race
#ifdef FIXED
#pragma omp barrier
#endif
  }
  return tile[0] != 496;
}

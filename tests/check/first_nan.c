// FLAGS: --nan -ffast-math
// SAYS: thread 3 gets NaN from -0.5, in `sqrtf(v[i] - 1)`
#include <math.h>

int main(void) {
  float v[4] = {1, 2, INFINITY, 0.5f}, zero = 0;
  // The host's own, and what is infinite from the start or on purpose, are left alone.
  float meant = 1 / zero;
#pragma omp target map(meant)
  meant = meant * 2 + 1 / zero; // ferry: ignore non-finite
#pragma omp target parallel for num_threads(4)
  for (int i = 0; i < 4; i++)
#ifdef FIXED
    v[i] = sqrtf(v[i]);
#else
    v[i] = 1 / (sqrtf(v[i] - 1) + 1); // FINDS: non-finite
#pragma omp target
  v[0] /= zero;
#endif
}

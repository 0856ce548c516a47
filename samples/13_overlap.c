// Lesson 13: overlap. The data go to the device in chunks, are worked on, and come back.
//
// Predict: while one chunk comes back, what else could the bus and the device be doing?
// Run:     ferry profile 13_overlap.c
// Change:  `nowait` on each construct in the loop, and then what makes that right.
#include <stdio.h>
enum { CHUNKS = 8, SIZE = 65536, N = CHUNKS * SIZE };
static float in[N], out[N];

int main(void) {
  for (int i = 0; i < N; i++) in[i] = i % 10;
#pragma omp target data map(alloc: in, out)
  {
    for (int first = 0; first < N; first += SIZE) {
#pragma omp target update to(in[first:SIZE])
#pragma omp target teams distribute parallel for
      for (int i = first; i < first + SIZE; i++) out[i] = 2 * in[i];
#pragma omp target update from(out[first:SIZE])
    }
    printf("the last is %g\n", out[N - 1]);
  }
}

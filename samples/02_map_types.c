// Lesson 2: map types.
//
// Predict: the region writes all three arrays. Which of the writes does the host see?
// Run:     ferry run 02_map_types.c --trace
// Change:  map `both` with `from` instead of `tofrom`, and ask `ferry check` about it.
#include <stdio.h>

int main(void) {
  int in[2] = {1, 2}, out[2] = {0, 0}, both[2] = {10, 20};

#pragma omp target map(to: in) map(from: out) map(tofrom: both)
  for (int i = 0; i < 2; i++) {
    out[i] = 100 * in[i];
    both[i] += in[i];
    in[i] = -1;
  }

  printf("in[1] = %d, out[1] = %d, both[1] = %d\n", in[1], out[1], both[1]);
}

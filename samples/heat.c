// Heat spreads along a rod. The data region keeps both arrays on the device for all the steps, and
// `target update` fetches one value to watch. Run it with --trace to see each copy.
//
// PRINTS: step 10: the middle is at 17.620
// PRINTS: step 20: the middle is at 12.537
// PRINTS: the rod still holds 100.000
#include <stdio.h>

enum { CELLS = 1001, MIDDLE = CELLS / 2, STEPS = 20 };

static void step(double *next, const double *now) {
#pragma omp target teams distribute parallel for map(from: next[1:CELLS - 2]) map(to: now[0:CELLS])
  for (int i = 1; i < CELLS - 1; i++)
    next[i] = 0.25 * now[i - 1] + 0.5 * now[i] + 0.25 * now[i + 1];
}

int main(void) {
  double rod[CELLS] = {[MIDDLE] = 100}, spare[CELLS] = {0}, total = 0;

#pragma omp target data map(to: rod, spare)
  {
    for (int done = 2; done <= STEPS; done += 2) {
      step(spare, rod);
      step(rod, spare);
      if (done % 10 == 0) {
#pragma omp target update from(rod[MIDDLE:1])
        printf("step %d: the middle is at %.3f\n", done, rod[MIDDLE]);
      }
    }
#pragma omp target teams distribute parallel for reduction(+: total)
    for (int i = 0; i < CELLS; i++)
      total += rod[i];
  }
  printf("the rod still holds %.3f\n", total);
}

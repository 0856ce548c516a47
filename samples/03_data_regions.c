// Lesson 3: data regions.
//
// Predict: `field` has 4,000 bytes. How many bytes go to the device in the whole run?
// Run:     ferry run 03_data_regions.c --trace
// Change:  put `#pragma omp target data map(tofrom: field)` before the loop over the steps.
#include <stdio.h>

enum { CELLS = 1000, STEPS = 100 };
static int field[CELLS];

int main(void) {
  for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for map(tofrom: field)
    for (int i = 0; i < CELLS; i++)
      field[i] += 1;

    if (step == STEPS / 2) {
      printf("halfway: %d\n", field[0]);
    }
  }
  printf("at the end: %d\n", field[0]);
}

// Lesson 11: making it fast. This program is right, and slow for three reasons.
//
// Predict: what are they?
// Run:     ferry check 11_making_it_fast.c
// Change:  use all the threads, keep the data on the device, and swap the two inner loops.
#include <stdio.h>

enum { N = 128, STEPS = 10 };
static float grid[N][N];

int main(void) {
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom: grid)
    for (int column = 0; column < N; column++)
      for (int row = 0; row < N; row++)
        grid[row][column] += row + column;
  }
  printf("the corner is %.0f\n", grid[N - 1][N - 1]);
}

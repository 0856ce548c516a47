// Lesson 9: SPMD against the state machine, and capture records.
//
// Predict: by OpenMP, one thread of a team computes `scale`. How do the other 63 learn its value?
// Run:     ferry explain 09_modes.c, and then again with --mode=generic
// Change:  print `scale` in the team's code, and count the lines. Do 64 threads print it?
#include <stdio.h>

enum { ROWS = 3, COLUMNS = 64 };

int main(void) {
  int table[ROWS][COLUMNS];

#pragma omp target teams distribute num_teams(1) map(from: table)
  for (int row = 0; row < ROWS; row++) {
    int scale = 10 * (row + 1);
#pragma omp parallel for num_threads(COLUMNS)
    for (int column = 0; column < COLUMNS; column++)
      table[row][column] = scale * column;
  }

  printf("the last entry is %d\n", table[ROWS - 1][COLUMNS - 1]);
}

// Each team sums one row of a table. `scale` and `sum` are locals of the team's main thread, yet all of
// the team's threads use them: on a GPU, they cannot simply stay on that thread's stack.
//
// PRINTS: row 0: 499500
// PRINTS: row 1: 999000
// PRINTS: row 2: 1498500
// PRINTS: row 3: 1998000
#include <stdio.h>

enum { ROWS = 4, COLUMNS = 1000 };

int main(void) {
  static int table[ROWS][COLUMNS];
  long sums[ROWS];
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++)
      table[row][column] = column;

#pragma omp target teams distribute map(to: table) map(from: sums)
  for (int row = 0; row < ROWS; row++) {
    long scale = row + 1, sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int column = 0; column < COLUMNS; column++)
      sum += scale * table[row][column];
    sums[row] = sum;
  }

  for (int row = 0; row < ROWS; row++)
    printf("row %d: %ld\n", row, sums[row]);
}

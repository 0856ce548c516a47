// Each team sums one row of a table, and counts how often its terms end in each digit. `scale`, `sum` and `digits` are
// locals of the team's main thread, yet all of the team's threads use them. ferry copies the first to each thread,
// combines the second by its reduction, and moves only the third to shared memory.
//
// PRINTS: row 0: 499500, and 100 terms end in 0
// PRINTS: row 1: 999000, and 200 terms end in 0
// PRINTS: row 2: 1498500, and 100 terms end in 0
// PRINTS: row 3: 1998000, and 200 terms end in 0
#include <stdio.h>

enum { ROWS = 4, COLUMNS = 1000 };

static void tally(int *counts, long term) {
#pragma omp atomic
  counts[term % 10]++;
}

int main(void) {
  static int table[ROWS][COLUMNS];
  long sums[ROWS], zeros[ROWS];
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++)
      table[row][column] = column;

#pragma omp target teams distribute map(to: table) map(from: sums, zeros)
  for (int row = 0; row < ROWS; row++) {
    long scale = row + 1, sum = 0;
    int digits[10] = {0};
#pragma omp parallel for reduction(+: sum)
    for (int column = 0; column < COLUMNS; column++) {
      long term = scale * table[row][column];
      sum += term;
      tally(digits, term);
    }
    sums[row] = sum;
    zeros[row] = digits[0];
  }

  for (int row = 0; row < ROWS; row++)
    printf("row %d: %ld, and %ld terms end in 0\n", row, sums[row], zeros[row]);
}

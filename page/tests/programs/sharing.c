#include <stdio.h>

enum { ROWS = 4, COLUMNS = 256 };

static void tally(int *bins, int value) {
#pragma omp atomic
  bins[value % 8]++;
}

int main(void) {
  int most[ROWS];
#pragma omp target teams distribute map(from: most) thread_limit(128)
  for (int row = 0; row < ROWS; row++) {
    int histogram[8] = {0};
    int *counts = histogram, step = row + 1;
#pragma omp parallel for
    for (int i = 0; i < COLUMNS; i++)
      tally(counts, i * step);
    most[row] = histogram[0];
  }
  for (int row = 0; row < ROWS; row++)
    printf("%d\n", most[row]);
}

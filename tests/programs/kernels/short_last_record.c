// Rows of three with a pitch of four. One wide load for the last would pass the end of the mapping.
// PRINTS: 99
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int rows = 9, length = 4 * rows - 1;
  float *cells = malloc(length * sizeof *cells), sums[9];
  for (int i = 0; i < length; i++)
    cells[i] = i;
#pragma omp target teams distribute parallel for map(to: cells[0:length]) map(from: sums)
  for (int i = 0; i < rows; i++)
    sums[i] = cells[4 * i] + cells[4 * i + 1] + cells[4 * i + 2];
  printf("%g\n", sums[8]);
}

#include <stdio.h>

int main(void) {
  static int a[8], b[64][256];
#pragma omp target
  for (int r = 0; r < 4; r++) {
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2 * (r + 1); i++)
      a[i]++;
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 256; j++)
      b[i][j] = i + j;
  int *nowhere = 0;
#pragma omp target teams distribute parallel for num_teams(1) num_threads(32)
  for (int i = 0; i < 100; i++)
    nowhere[i] = a[0];
}

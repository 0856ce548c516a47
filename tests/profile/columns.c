#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = 512 * argc;
  float *grid = calloc(n * n, sizeof *grid);
#pragma omp target teams distribute parallel for collapse(2) map(grid[:n * n])
#ifdef MENDED
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
#else
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
#endif
      grid[y * n + x] += 1; // SLOW: uncoalesced-access grid: swap the loops over `x` and `y`
      // A kernel that prints keeps the order of its loops, so neighbouring threads take neighbouring rows.
      if (argc > 1) printf("%d %d\n", x, y);
    }
}

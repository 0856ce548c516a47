/* A seven-point stencil over a cube: three collapsed loops, and little work for each index. */
#include "workload.h"

void diffuse(int n, double *restrict next, const double *restrict grid) {
#pragma omp target teams distribute parallel for collapse(3) map(tofrom: next[0:n * n * n]) map(to: grid[0:n * n * n])
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        int at = (i * n + j) * n + k;
        double around = grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n] + grid[at - n * n] + grid[at + n * n];
        next[at] = 0.25 * grid[at] + 0.125 * around;
      }
}

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 37), plane = n * n, cells = plane * n, right = 1;
  double *grid = malloc(cells * sizeof *grid), *next = calloc(cells, sizeof *next), best = 0;
  for (int i = 0; i < cells; i++)
    grid[i] = noise(i);
#pragma omp target data map(tofrom: next[0:cells]) map(to: grid[0:cells])
  BEST_OF(best, argument(argc, argv, 2, 1), diffuse(n, next, grid))
  for (int i = 0, at = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++, at++) {
        double want = 0;
        if (0 < i && i < n - 1 && 0 < j && j < n - 1 && 0 < k && k < n - 1)
          want = 0.25 * grid[at] + 0.125 * (grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n] +
                                            grid[at - plane] + grid[at + plane]);
        right &= close_to(next[at], want, 1e-12);
      }
  return finish(right, best);
}

/* A transpose through a padded tile, so that both the reads and the writes are contiguous. */
#include "workload.h"
enum { TILE = 32 };

void transpose(int n, float *restrict out, const float *restrict in) {
#pragma omp target teams distribute collapse(2) map(from: out[0:n * n]) map(to: in[0:n * n])
  for (int top = 0; top < n; top += TILE)
    for (int left = 0; left < n; left += TILE) {
      float tile[TILE][TILE + 1];
#pragma omp parallel for collapse(2)
      for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++)
          if (top + i < n && left + j < n)
            tile[i][j] = in[(top + i) * n + left + j];
#pragma omp parallel for collapse(2)
      for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++)
          if (left + i < n && top + j < n)
            out[(left + i) * n + top + j] = tile[j][i];
    }
}

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 150), right = 1;
  float *in = malloc(sizeof *in * n * n), *out = malloc(sizeof *out * n * n);
  double best = 0;
  for (int i = 0; i < n * n; i++)
    in[i] = noise(i);
#pragma omp target data map(from: out[0:n * n]) map(to: in[0:n * n])
  BEST_OF(best, argument(argc, argv, 2, 1), transpose(n, out, in))
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      right &= out[i * n + j] == (float)noise(j * n + i);
  return finish(right, best);
}

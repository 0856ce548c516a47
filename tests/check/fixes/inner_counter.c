// SAYS: add `private(j)` at line 5
#define N 48
int main(void) {
  int i, j, grid[N][N];
#pragma omp target teams distribute parallel for map(from: grid)
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++) // FINDS: data-race
      grid[i][j % N] = i + j;
  return grid[N - 1][N - 1] != 2 * (N - 1);
}

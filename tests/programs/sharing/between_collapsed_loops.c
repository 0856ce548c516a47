// Code between collapsed loops, and last values of nests that are not rectangular, give the serial results on both sides.
#include <assert.h>
#include <string.h>

enum { N = 13, M = 37 };

static void between(int offloads) {
  int grid[N][M], sums[N], starts[N + 1], packed[N * N], cube[3][4][M], total = 0, last = -1, k = 5;
  for (int i = 0; i <= N; i++)
    starts[i] = i * (i - 1) / 2;
#pragma omp target teams distribute parallel for collapse(2) if(target: offloads)
  for (int i = 0; i < N; i++) {
    const int first = i * M;
    int *row = grid[i];
    for (int j = 0; j < M; j++)
      row[j] = first + j;
  }
#pragma omp target teams distribute parallel for collapse(2) reduction(+: total) lastprivate(last) if(target: offloads)
  for (int i = 0; i < N; i++) {
    int sum = 0, j, scratch[i + 1];
    scratch[i] = sums[i] = -1;
    if (i == 2)
      continue;
    for (j = 0; j < M; j++) {
      if (j == 1)
        continue;
      sum += grid[i][j], total++;
    }
    last = sums[i] = sum + j + scratch[i];
  }
#pragma omp target teams loop collapse(2) if(target: offloads)
  for (int i = 0; i < N; i++) {
    int begin = starts[i], end = starts[i + 1];
    for (int at = begin; at < end; at++)
      packed[at] = i;
  }
#pragma omp target parallel for collapse(3) linear(k: 2) map(k) if(target: offloads)
  for (int a = 0; a < 3; a++) {
    int hundreds = 1000 * a;
    for (int b = 0; b < 4; b++) {
      int base;
      base = hundreds + b;
      for (int c = 0; c < M; c++)
        cube[a][b][c] = base + k, k += 2;
    }
  }
  for (int i = 0; i < N; i++) {
    assert(grid[i][M - 1] == i * M + M - 1 && (i == 0 || packed[starts[i]] == i));
    assert(sums[i] == (i == 2 ? -1 : (M - 1) * i * M + M * (M - 1) / 2 - 1 + M - 1));
  }
  assert(total == (N - 1) * (M - 1) && last == sums[N - 1]);
  assert(k == 5 + 24 * M && cube[2][1][3] == 2001 + 5 + 2 * (9 * M + 3));
}

static void triangles(int offloads, int n) {
  int packed[N * N] = {0}, x = -1, y = -1, z = -1, k = 0, lanes = 0, i, j, untouched = 7;
#pragma omp target teams distribute parallel for collapse(2) lastprivate(x, i, j) if(target: offloads)
  for (i = 0; i < n; i++)
    for (j = i + 3; j < n; j++)
      x = 100 * i + j;
  assert(x == 100 * (n - 4) + n - 1 && i == n && j == n + 2);
#pragma omp target parallel for collapse(2) linear(k) map(k) num_threads(5) if(target: offloads)
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      packed[k++] = 100 * i + j;
  assert(k == n * (n - 1) / 2 && packed[n - 1] == 102 && packed[k - 1] == 100 * (n - 2) + n - 1);
#pragma omp target map(y, z, lanes, untouched) if(offloads)
  {
#pragma omp parallel for collapse(4) lastprivate(y)
    for (int a = 0; a < 2; a++)
      for (int b = 0; b < 4; b++)
        for (int c = b; c < 3; c++)
          for (int d = c; d < 2; d++)
            y = 1000 * a + 100 * b + 10 * c + d;
#pragma omp simd collapse(2) linear(lanes: 3)
    for (int a = 0; a < n; a++)
      for (int b = 0; b < a; b++)
        packed[lanes / 3] = a, lanes += 3;
#pragma omp taskloop collapse(2) lastprivate(z)
    for (int a = 0; a < n; a++)
      for (int b = a; b < 5; b++)
        z = 10 * a + b;
#pragma omp parallel for collapse(2) firstprivate(untouched) lastprivate(untouched)
    for (int a = 0; a < n; a++)
      for (int b = a; b < 0; b++)
        untouched = 0;
  }
  assert(y == 1111 && z == 44 && untouched == 7 && lanes == 3 * k && packed[3] == 3 && packed[k - 1] == n - 1);
}

int main(void) {
  for (int offloads = 0; offloads < 2; offloads++) {
    between(offloads);
    triangles(offloads, N);
  }
}

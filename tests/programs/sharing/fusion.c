// `fuse` interleaves the iterations of its loops, and directives can divide what it and other transformations generate.
#include <assert.h>
#include <string.h>

static int keeps_order(void) {
  char order[40], *next = order;
  int i, j;
#pragma omp fuse
  {
    for (i = 0; i < 3; i++) {
      if (i == 1)
        continue;
      *next++ = 'a' + i;
    }
    for (j = 9; j > 0; j -= 2)
      *next++ = '0' + j;
  }
  int is_right = i == 3 && j == -1;
#pragma omp fuse looprange(2, 2) apply(fused: unroll partial(2))
  {
    for (i = 0; i < 2; i++)
      *next++ = '<';
#pragma omp reverse
    for (i = 0; i < 2; i++)
      *next++ = 'A' + i;
#pragma omp fuse looprange(1, 2)
    {
      for (int k = 0; k < 2; k++)
        *next++ = 'x';
      for (int k = 0; k < 1; k++)
        *next++ = 'y';
      for (int k = 0; k < 2; k++)
        *next++ = '>';
    }
  }
  *next = 0;
  return is_right && strcmp(order, "a97c531<<BxyAx>>") == 0;
}

int main(void) {
  int is_right = 0, n = 70, i, a[70] = {0}, b[45] = {0}, grid[9][20] = {0};
#pragma omp target map(is_right)
  is_right = keeps_order();
  assert(is_right && keeps_order());
#pragma omp target teams distribute parallel for
#pragma omp fuse
  {
    for (i = 0; i < n; i++)
      a[i] += i;
    for (int *at = b + 44; at >= b; at--)
      *at += 2;
  }
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = 0; row < 9; row++) {
    int first = 100 * row;
#pragma omp unroll partial(3)
    for (i = row; i < 20; i++)
      grid[row][i] += first + i;
  }
#pragma omp target teams loop collapse(2)
  for (int row = 0; row < 9; row++)
#pragma omp fuse
  {
    for (int column = 0; column < row; column++)
      grid[row][column] += 100 * row + column;
    for (int column = 0; column < 1; column++)
      b[row] += 1;
  }
  for (i = 0; i < 180; i++)
    assert(grid[i / 20][i % 20] == i / 20 * 100 + i % 20 && a[i % n] == i % n && b[i % 45] == 2 + (i % 45 < 9));
}

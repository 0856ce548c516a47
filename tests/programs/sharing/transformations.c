// Each transformation gives its own order of iterations, and a directive can divide the loops that it generates.
#include <assert.h>

static int keeps_order(void) {
  int order[5][7], time = 0, i, j, is_right = 1;
#pragma omp tile sizes(2, 4)
  for (i = 10; i > 0; i -= 2)
    for (j = 0; j <= 6; j++)
      order[5 - i / 2][j] = time++;
  is_right &= i == 0 && j == 7 && order[1][0] == 4 && order[0][4] == 8 && order[2][0] == 14 && order[4][6] == 34;
#pragma omp interchange
#pragma omp reverse
  for (int row = 0; row < 5; row++)
    for (int *at = order[0]; at != order[0] + 7; at++)
      order[row][at - order[0]] = time++;
  is_right &= order[4][0] == 35 && order[0][0] == 39 && order[4][1] == 40;
#pragma omp unroll partial(3)
  for (unsigned k = 0; k < 7; k++)
    time += k;
#pragma omp reverse
  for (unsigned k = 3; k < 3; k++)
    time = 0;
  return is_right && time == 91;
}

int main(void) {
  int is_right = 0, n = 37, visits[37][21] = {0}, i, j;
#pragma omp target map(is_right)
  is_right = keeps_order();
#pragma omp target teams distribute parallel for collapse(2)
#pragma omp tile sizes(8, 4)
  for (i = 0; i < n; i++)
    for (j = 0; j < 21; j++) {
      if (j == 5)
        continue;
      visits[i][j]++;
    }
#pragma omp target parallel for
#pragma omp unroll partial(4)
  for (int row = n - 1; row >= 0; row--)
    visits[row][5]++;
  for (i = 0; i < n * 21; i++)
    assert(visits[i / 21][i % 21] == 1);
  assert(is_right && keeps_order());
}

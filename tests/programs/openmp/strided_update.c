// Each side changes the elements that it sends, and the other side those between, which must stay.
// DEVICES: sim gpu driver
#include <assert.h>

static int is_in_grid(int i) { return i / 6 % 2 ? i % 6 == 0 : i % 3 == 1; }
static int is_in_vector(int i) { return i < 2 || i % 3 == 2; }

int main(void) {
  int grid[5][6] = {0}, v[9] = {0}, *p = v, step = 3, one = 1, sum = 0;
#pragma omp target data map(to: grid, v)
  {
#pragma omp target
    for (int i = 0; i < 30; i++) {
      if (is_in_grid(i))
        grid[i / 6][i % 6] = 1;
      if (is_in_vector(i % 9))
        v[i % 9] = 1;
    }
    for (int i = 0; i < 30; i++)
      grid[i / 6][i % 6] = v[i % 9] = 7;
#pragma omp target update from(grid[0::2][1::step], grid[1:2:2][0:1], p[2:3:step], p[0:2:one])
    for (int i = 0; i < 30; i++)
      assert(grid[i / 6][i % 6] == (is_in_grid(i) ? 1 : 7) && v[i % 9] == (is_in_vector(i % 9) ? 1 : 7));

    v[0] = v[4] = v[8] = 100;
#pragma omp target
    v[1] = v[2] = v[3] = v[5] = v[6] = v[7] = 2;
#pragma omp target update to(v[::4])
#pragma omp target map(sum)
    for (int i = 0; i < 9; i++)
      sum += v[i];
  }
  assert(sum == 312);
}

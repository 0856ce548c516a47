// DEVICES: sim gpu driver
#include <assert.h>
#include <omp.h>
#include <stdlib.h>

typedef struct { int count, *values; } List;
#pragma omp declare mapper(List l) map(l) map(iterator(i = 0:l.count), tofrom: l.values[i])

static int is_present(void *p) { return omp_target_is_present(p, omp_get_default_device()); }

int main(void) {
  int n = 5, m = 3, **rows = malloc(n * sizeof *rows), *fixed[5];
  for (int i = 0; i < n; i++)
    fixed[i] = rows[i] = calloc(m, sizeof **rows);
#pragma omp target teams distribute parallel for collapse(2) map(to: rows[:n]) map(iterator(r = 0:n), tofrom: rows[r][:m])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      rows[i][j] = i * m + j;
  assert(rows[4][2] == 14);
#pragma omp target map(iterator(long r = n - 1:-1:-2), tofrom: rows[r][1:2])
  rows[0][1] = rows[2][2] + rows[4][1];
  assert(rows[0][1] == 21);
#pragma omp target map(iterator(r = 1:3), tofrom: fixed[r][:m])
  fixed[2][0] = fixed[1][0];
  assert(rows[2][0] == 3);

  // The elements of one array keep their distances.
  int grid[4][6] = {0};
#pragma omp target enter data map(iterator(i = 0:4:2, j = 1:6:3), to: grid[i][j:2])
  assert(is_present(&grid[2][5]) && !is_present(&grid[1][1]));
#pragma omp target map(alloc: grid[2][4:2])
  grid[2][5] = 8;
#pragma omp target update from(iterator(j = 4:6): grid[2][j])
  assert(grid[2][5] == 8);
#pragma omp target exit data map(iterator(i = 0:4:2, j = 1:6:3), release: grid[i][j:2])
  assert(!is_present(&grid[2][5]) && !is_present(&grid[0][1]));
#pragma omp target map(iterator(i = 0:6:5), tofrom: grid[3][i]) map(iterator(i = n:n), to: rows[i][:m])
  grid[3][5] = grid[3][0] + 1;
  assert(grid[3][5] == 1);

  List list = {m, rows[1]};
#pragma omp target
  list.values[2] += list.values[0];
  assert(rows[1][2] == 8 && !is_present(rows[1]));
#pragma omp task affinity(iterator(i = 0:n): rows[i][:m])
  ;
}

#include <stdlib.h>

struct grid {
  int n;
  double *cells;
};

static const int strides[2] = {1, 2};

static void bump(double *values, int n) {
#pragma omp target map(values[0:n])
  values[0] += 1;
}

static int stride(int axis) { return strides[axis]; }

int main(void) {
  double lent[4] = {0}, store[4] = {0}, *heap = calloc(4, sizeof *heap);
  int unused = 0;
  struct grid grid = {4, store}, *whole = &grid;
  bump(lent, 4);
#pragma omp target data map(grid, grid.cells[0:4], heap[0:4])
  {
    bump(heap, 4);
#pragma omp target
    {
      whole->cells[1] = 2;
      whole->n = stride(whole->n % 2);
    }
  }
  return unused;
}

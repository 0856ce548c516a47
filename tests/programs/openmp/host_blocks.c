// A kernel can use the memory that omp_target_alloc gives for the host, through any pointer into it.
#include <omp.h>

int main(void) {
  int *cells = omp_target_alloc(8 * sizeof *cells, omp_get_initial_device()), *middle = cells + 4;
  cells[0] = 3;
#pragma omp target
  middle[3] = cells[0] + 1, cells[1] = middle[-4];
  int bad = cells[7] != 4 || cells[1] != 3;
  omp_target_free(cells, omp_get_initial_device());
  return bad;
}

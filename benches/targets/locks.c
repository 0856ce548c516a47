/* 16,384 threads update 1,000 cells, each under its own lock. `MAXIMA` reads what other threads wrote. */
#include "../workloads/workload.h"

#define CELLS 1000

static int cell_of(int i) { return (int)(noise(i) * 4096) % CELLS; }

static void update(int *cell, int i) {
  int value = (int)(noise(~i) * 4096) + i / 16;
#ifdef MAXIMA
  if (value > *cell)
    *cell = value;
#else
  *cell += value % 16;
#endif
}

static void fill(int n, int *cells, omp_lock_t *locks) {
#pragma omp target teams distribute parallel for num_teams(128) thread_limit(128) map(cells[0:CELLS], locks[0:CELLS])
  for (int i = 0; i < n; i++) {
    int cell = cell_of(i);
    omp_set_lock(&locks[cell]);
    update(&cells[cell], i);
    omp_unset_lock(&locks[cell]);
  }
}

int main(int argc, char **argv) {
  static int got[CELLS], want[CELLS];
  static omp_lock_t locks[CELLS];
  int n = argument(argc, argv, 1, 100000), right = 1;
  double best = 0;
  for (int cell = 0; cell < CELLS; cell++)
    omp_init_lock(&locks[cell]);
  BEST_OF(best, 1, fill(n, got, locks))
  for (int i = 0; i < n; i++)
    update(&want[cell_of(i)], i);
  for (int cell = 0; cell < CELLS; cell++)
    right &= got[cell] == want[cell];
  return finish(right, best);
}

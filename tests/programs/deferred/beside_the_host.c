// Each kernel waits for a flag that the host sets later, so no wait before that may include the kernel.
#include <assert.h>
#include <omp.h>
#pragma omp requires unified_shared_memory

typedef struct { int go, is_done; } Gate;

static void start(Gate *gate) {
#pragma omp target nowait depend(out: gate[0])
  {
    for (int go = 0; !go;) {
#pragma omp atomic read acquire
      go = gate->go;
    }
    gate->is_done = 1;
  }
}

static void release(Gate *gate) {
#pragma omp atomic write release
  gate->go = 1;
#pragma omp taskwait depend(in: gate[0])
  assert(gate->is_done);
}

static void try_waits(void) {
  Gate first = {0}, other = {0};
  start(&first);
#pragma omp task if (0)
  {
#pragma omp taskwait
  }
#pragma omp taskgroup
  {}
  release(&first);
  start(&other);
#pragma omp parallel num_threads(2)
  {
#pragma omp taskwait
#pragma omp barrier
  }
  release(&other);
}

int main(void) {
  try_waits();
#pragma omp parallel num_threads(1)
  try_waits();
#pragma omp parallel num_threads(3)
#pragma omp single
  try_waits();
}

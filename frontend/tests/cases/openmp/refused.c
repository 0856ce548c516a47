#include <omp.h>
#pragma omp requires unified_shared_memory // UNSUPPORTED: `unified_shared_memory`
#pragma omp declare reduction(merge: int: omp_out += omp_in) // UNSUPPORTED: the `declare reduction` directive
#pragma omp declare mapper(struct s v) map(v) // UNSUPPORTED: the `declare mapper` directive
#pragma omp begin declare variant match(device={kind(gpu)}) // UNSUPPORTED: `begin declare variant`
void refused(void) {}
#pragma omp end declare variant

void refused(int n, int *p, omp_allocator_handle_t own) {
  int grid[4][4];
#pragma omp parallel reduction(merge: n) // UNSUPPORTED: user-defined reductions
  {
#pragma omp cancel parallel // UNSUPPORTED: the `cancel` directive
  }
#pragma omp for ordered(1) // UNSUPPORTED: doacross
  for (int i = 0; i < n; i++) {
#pragma omp ordered depend(source) // UNSUPPORTED: doacross
  }
#pragma omp for lastprivate(conditional: n) // UNSUPPORTED: the `conditional` modifier
  for (int i = 0; i < 4; i++) ;
#pragma omp task detach(n) // UNSUPPORTED: the `detach` clause
  ;
#pragma omp atomic compare // UNSUPPORTED: the `compare` clause
  if (n < 1) { n = 1; }
#pragma omp target update to(p[0:n:2]) // UNSUPPORTED: with a stride
#pragma omp target update to(grid[0:2][0:2]) // UNSUPPORTED: not contiguous
#pragma omp target map(mapper(m), to: n) // UNSUPPORTED: `mapper(...)`
  ;
#pragma omp parallel private(n) allocate(own: n) // UNSUPPORTED: other than the predefined
  ;
#pragma omp target
#pragma omp metadirective default(teams) // UNSUPPORTED: the `metadirective` directive
#pragma omp distribute
  for (int i = 0; i < n; i++) ;
  omp_fulfill_event(0); // UNSUPPORTED: OpenMP's `omp_fulfill_event`
}

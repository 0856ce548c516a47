#include <omp.h>
#pragma omp requires reverse_offload // UNSUPPORTED: `reverse_offload`

void refused(int n, int *p) {
  int grid[4][4];
#pragma omp target teams firstprivate(teams: n) // UNSUPPORTED: a directive's name as a modifier
  ;
#pragma omp target map(self: n) // UNSUPPORTED: without `requires unified_shared_memory`
  ;
#pragma omp parallel for induction(step(2), *: n) // UNSUPPORTED: the `induction` clause
  for (int i = 0; i < 4; i++) ;
#pragma omp parallel num_threads(4, 2) // UNSUPPORTED: a list in `num_threads`
  ;
#pragma omp task untied(1) firstprivate(n) // UNSUPPORTED: a condition in the `untied` clause
  ;
#pragma omp task firstprivate(saved: n, p) // UNSUPPORTED: the `saved` modifier
  ;
#pragma omp target_data map(n) nogroup // UNSUPPORTED: `nogroup` on `target data`
  ;
#pragma omp parallel default(shared: scalar) // UNSUPPORTED: the `scalar` modifier
  ;
#pragma omp parallel single // UNSUPPORTED: the `parallel single` directive
  ;
#pragma omp target enter data map(to: p[0:n:2]) // UNSUPPORTED: with a stride
#pragma omp task depend(in: grid[0:2][0:2]) // UNSUPPORTED: not contiguous
  ;
#pragma omp task depend(iterator(i = 0:n), depobj: p[i]) // ERROR: not an object of type
  ;
#pragma omp target
#pragma omp taskgraph // UNSUPPORTED: the `taskgraph` directive
#pragma omp distribute
  for (int i = 0; i < n; i++) ;
  omp_get_uid_from_device(0); // UNSUPPORTED: OpenMP's `omp_get_uid_from_device`
}

void rows(int n, int m, int (*p)[m]) {
#pragma omp parallel for
  for (int (*q)[m] = p; q < p + n; q++) {} // UNSUPPORTED: gives an array a variable length
}

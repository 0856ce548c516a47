#include <omp.h>
int per_thread;
#pragma omp threadprivate(per_thread)

void placement(int n, int *p) {
#pragma omp parallel map(n) // ERROR: it belongs on `target`
  ;
#pragma omp parallel for nowait // ERROR: does not take the `nowait` clause
  for (int i = 0; i < n; i++) ;
#pragma omp parallel num_threads(1) num_threads(2) // ERROR: given twice
  ;
#pragma omp target parallel if(target: n) if(n) // ERROR: given twice
  ;
#pragma omp target parallel if(task: n) // ERROR: `target` or `parallel`, not to `task`
  ;
#pragma omp taskloop grainsize(1) num_tasks(2) // ERROR: cannot be combined
  for (int i = 0; i < n; i++) ;
#pragma omp target update // ERROR: needs a `to` or `from` clause
#pragma omp target enter data map(from: n) // ERROR: not `from`
#pragma omp target map(tofrm: n) // ERROR: did you mean `tofrom`?
  ;
#pragma omp target map(alwys, to: n) // ERROR: did you mean `always`?
  ;
#pragma omp teams num_teams(0) thread_limit(1.5) // ERROR: at least 1, not 0 // ERROR: must be an integer
  ;
#pragma omp for schedule(runtime, 4) // ERROR: no chunk size
  for (int i = 0; i < n; i++) ;
}

void lists(int n, const int fixed, double x, double *p, double **rows) {
  double a[10], grid[4][4];
  struct { int whole, bit : 1; } s;
#pragma omp parallel private(n) shared(n) // ERROR: both `private` and `shared`
  ;
#pragma omp parallel private(a[0], fixed) // ERROR: whole variables
  ;
#pragma omp parallel private(fixed) shared(per_thread) // ERROR: is `const` // ERROR: is threadprivate
  ;
#pragma omp parallel copyin(n) // ERROR: is not threadprivate
  ;
#pragma omp parallel reduction(n) // ERROR: a colon before its list
  ;
#pragma omp parallel reduction(&: x) reduction(+: p) // ERROR: works on integers // ERROR: `p[0:n]`
  ;
#pragma omp parallel reduction(+: s.whole) // ERROR: is neither
  ;
#pragma omp parallel allocate(omp_thread_mem_alloc: n) // ERROR: is not made private
  ;
#pragma omp target is_device_ptr(n) // ERROR: is not a pointer
  ;
#pragma omp target map(to: p[:], a[5:10], a[0:-1]) // ERROR: needs a length // ERROR: past the end // ERROR: at least 0
  ;
#pragma omp target map(rows[0:n][0:n], grid[0:2][0:2]) // ERROR: many pointers // ERROR: part of each row
  ;
#pragma omp target map(s.bit, n + 1, x[0:1]) // ERROR: bit-field // ERROR: not a variable // ERROR: no array
  ;
#pragma omp for firstprivate(n) // ERROR: is the loop's variable
  for (n = 0; n < 3; n++) ;
#pragma omp threadprivate(x) // ERROR: `x` is automatic
}

// Clause names are not reserved.
void names(int map, int to, int always, int *private) {
#pragma omp target map(to: to, always) map(map, private[to ? 0 : 1 : map]) if(to ? map : always)
  ;
}

void hints(int n) {
#pragma omp atomic hint(ompx_fast) // WARNING: not one of OpenMP's
  n++;
#pragma omp atomic hint(omp_sync_hint_fast) // ERROR: is not declared
  n++;
}

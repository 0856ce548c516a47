#include <omp.h>
void f(int n, int *p, int m) {
  int a[8];
#pragma omp simd reduction(task, +: n) // ERROR: `simd` takes no `task` reduction
  for (int i = 0; i < 8; i++) ;
#pragma omp for reduction(task, +: n) nowait // ERROR: cannot be combined with `nowait`
  for (int i = 0; i < 8; i++) ;
#pragma omp task in_reduction(+: n) firstprivate(n) // ERROR: cannot be in both
  ;
#pragma omp parallel reduction(+: a[0:3]) reduction(*: a[2]) // ERROR: `a` is listed twice
  ;
#pragma omp parallel reduction(+: p[m], p[m]) // ERROR: `p` is listed twice
  ;
#pragma omp target update to(a[1:4:3]) // ERROR: runs past the end
#pragma omp target update to(a[0:2:0]) // ERROR: a stride must be at least 1
#pragma omp target update to(iterator(i = 0:n:0): p[i]) // ERROR: step cannot be 0
#pragma omp target update to(iterator(i = 0:n, i = 0:m): p[i]) // ERROR: defined twice
#pragma omp target update to(iterator(int *q = p:p + n): q[0]) // UNSUPPORTED: an iterator that is no integer
#pragma omp teams num_teams(4:2) // ERROR: must be at least 4
  ;
#pragma omp target update to((([4][8])p)[3:2][0]) // ERROR: past the end of an array of 4
#pragma omp target update to(([4])n) // ERROR: must be a pointer
#pragma omp target enter data map(to: ([4])p) // ERROR: only in an item of `to`
#pragma omp allocate(a) align(24) // ERROR: a power of 2
#pragma omp groupprivate(a) // ERROR: takes static variables
}

void f(int n) {
#pragma omp tile // ERROR: needs a `sizes` clause
  for (int i = 0; i < n; i++) ;
#pragma omp tile sizes(2, 2) // ERROR: needs 2 perfectly nested loops here, but finds 1
  for (int i = 0; i < n; i++) ;
#pragma omp for
#pragma omp unroll full // ERROR: leaves 0 loops
  for (int i = 0; i < 4; i++) ;
#pragma omp interchange permutation(1, 1) // ERROR: each number from 1 to 2 once
  for (int i = 0; i < n; i++) ;
#pragma omp interchange
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) ; // ERROR: cannot depend on another's variable
#pragma omp fuse
  {
    for (int i = 0; i < n; i++) ;
    n++; // ERROR: nothing but `for` loops
  }
#pragma omp fuse looprange(2, 2) // ERROR: beyond the 2 loops
  {
    for (int i = 0; i < n; i++) ;
    for (int i = 0; i < n; i++) ;
  }
#pragma omp for
#pragma omp fuse looprange(1, 1) // ERROR: leaves 2 loops in a row
  {
    for (int i = 0; i < n; i++) ;
    for (int i = 0; i < n; i++) ;
  }
#pragma omp tile sizes(4) apply(grid: reverse) // UNSUPPORTED: `reverse` in `apply`
  for (int i = 0; i < n; i++) ;
}

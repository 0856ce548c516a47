void loops(int n, double x) {
  int i, j;
#pragma omp for
  while (n) ; // ERROR: must be followed by a `for` loop
#pragma omp for
  { for (i = 0; i < n; i++) ; } // WARNING: no braces between
#pragma omp for
  for (i = 0, j = 0; i < n; i++) ; // ERROR: setting one variable
#pragma omp for
  for (x = 0; x < n; x++) ; // ERROR: an integer or a pointer
#pragma omp for
  for (i = 0; i * i < n; i++) ; // ERROR: must compare `i` with a limit
#pragma omp for
  for (i = 0; i < x; i++) ; // ERROR: must be an integer
#pragma omp for
  for (i = 1; i < n; i *= 2) ; // ERROR: step by a fixed amount
#pragma omp for
  for (i = 1; i < n; i += i) ; // ERROR: cannot depend on its variable
#pragma omp for
  for (i = 0; i != n; i += 2) ; // ERROR: a step of 1 or -1
#pragma omp for
  for (i = 0; i < n; i--) ; // ERROR: never brings this loop to its limit
#pragma omp for ordered(2) // ERROR: needs 2 nested loops, but finds 1
  for (i = 0; i < n; i++) ;
#pragma omp for
  for (i = 0; i < n; i++) {
#pragma omp ordered depend(source) // ERROR: has the `ordered` clause
#pragma omp cancel parallel // ERROR: the construct that it names
  }
#pragma omp cancel for // ERROR: must stand in the construct
#pragma omp for collapse(n) // ERROR: must be a constant
  for (i = 0; i < n; i++) ;
#pragma omp for collapse(2)
  for (i = 0; i < n; i++) n++; // ERROR: needs 2 nested loops, but finds 1
#pragma omp for collapse(2)
  for (i = 0; i < n; i++)
    for (j = i; j < n; j += i) ; // ERROR: the step cannot depend on an outer
#pragma omp for collapse(2)
  for (i = 0; i < n; i++) {
    for (j = 0; j < n; j++) ;
    for (j = 0; j < n; j++) ; // ERROR: this is a second
  }
#pragma omp for collapse(2) ordered(2)
  for (i = 0; i < n; i++) { // ERROR: allows no code between the loops
    x = 0;
    for (j = 0; j < n; j++) ;
  }
#pragma omp for collapse(2) linear(n) // UNSUPPORTED: code between the loops sets their bounds
  for (i = 0; i < 9; i++) {
    int end = i + 1;
    for (j = 0; j < end; j++) ;
  }
#pragma omp for collapse(2)
  for (i = 0; i < n; i++) {
    if (x) break; // ERROR: `break`
    for (j = 0; j < n; j++) if (x) goto next; // ERROR: cannot leave
  next:;
  }
}

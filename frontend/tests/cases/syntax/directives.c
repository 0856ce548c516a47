void misspelt(int n) {
#pragma opm parallel // WARNING: did you mean `#pragma omp`?
#pragma parallel for // WARNING: did you mean `#pragma omp parallel`?
#pragma GCC ivdep
#pragma omp paralel // WARNING: did you mean `parallel`?
#pragma omp parallel privat(n) // ERROR: did you mean `private`?
#pragma omp target team // ERROR: did you mean `teams`?
  ;
#pragma omp target distribute // ERROR: did you mean `target teams distribute`?
#pragma omp parallel num_threads // ERROR: needs arguments
#pragma omp single private(n // ERROR: never closed
  ;
#pragma omp parallel { // ERROR: put the `{` on the next
  }
}

void malformed(int n) {
#pragma omp parallel num_threads(n +) // ERROR: expected an expression
  n++;
#pragma omp parallel
  int declared; // ERROR: expected a statement after the directive
}

#pragma omp parallel // ERROR: only stand inside a function
int outside;

struct list { int count, *values; struct list *next; };
int global;

#pragma omp declare reduction(merge: int: omp_out += omp_in)
#pragma omp declare reduction(merge: int: omp_out *= omp_in) // ERROR: declared twice for `int`
#pragma omp declare reduction(+: double: omp_out -= omp_in) // ERROR: predefined for numbers
#pragma omp declare reduction(leaky: int: omp_out += global) // ERROR: only `omp_out` and `omp_in`
#pragma omp declare reduction(odd: int: omp_out += omp_in) initializer(1) // ERROR: `omp_priv = ...` or a call
#pragma omp declare mapper(int n) map(n) // ERROR: for a structure or union
#pragma omp declare mapper(empty: struct list l) // ERROR: needs a `map` clause
#pragma omp declare mapper(deep: struct list l) map(l) map(mapper(dep), to: l.next[0:1]) // ERROR: there is no mapper `dep`
#pragma omp declare mapper(shallow: struct list l) map(l.count)

void uses(int n, double x, struct list l) {
#pragma omp parallel reduction(merge: x) // ERROR: not declared for `double`
  ;
#pragma omp parallel reduction(merg: n) // ERROR: did you mean `merge`?
  ;
#pragma omp parallel reduction(leaky: n)
  ;
#pragma omp target map(mapper(shalow), to: l) // ERROR: did you mean `shallow`?
  ;
#pragma omp for lastprivate(conditional: l) // ERROR: is not a scalar
  for (int i = 0; i < n; i++) ;
}

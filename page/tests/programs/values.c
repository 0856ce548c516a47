#include <stdio.h>
#include <stdlib.h>
typedef struct { int n; double *v; } vec;
#pragma omp declare mapper(vec s) map(s, s.v[0:s.n])
int table[3] = {1, 2, 3};
#pragma omp declare target(table)
int main(void) {
  vec a = {6, calloc(6, 8)};
  long *out = malloc(80);
  double last = 0;
  table[1] = 50;
#pragma omp target teams distribute parallel for map(a) map(from: out[0:10]) lastprivate(last)
  for (int i = 0; i < 6; i++) {
    a.v[i] = i * 1.2345678e3 + table[1];
    out[i] = -5 - i;
    last = i;
  }
  printf("%g\n", a.v[2]);
}

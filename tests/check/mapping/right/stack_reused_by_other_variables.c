#include <math.h>
struct pair { int a, b; };
static __attribute__((noinline)) int leave_unwritten(int i) {
  int wide[64];
  wide[i] = i;
  return wide[i];
}
static __attribute__((noinline)) int sum(const int *v) { return v[0] + v[1]; }
static __attribute__((noinline)) int by_value(struct pair p) { return sum(&p.a); }
static __attribute__((noinline)) int literal(int i) { return sum((int[]){i, 1}); }
static __attribute__((noinline)) int exponent(double x) {
  int e;
  frexp(x, &e);
  return e;
}
int main(void) {
  int total = 0;
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < 8; i++)
    total += leave_unwritten(i) + by_value((struct pair){i, 1}) + leave_unwritten(i) + literal(i) + exponent(4);
  return total != 4 * 28 + 8 * 5;
}

// `b` has room on the device only because it lies between `a` and `c`.
struct three { int a[4], b[4], c[4]; };
int main(void) {
  struct three s = {{1}, {2}, {3}};
#pragma omp target map(s.a, s.c)
  s.c[0] = s.a[0] + s.b[0]; // FINDS: out-of-bounds
  return s.c[0] != 3;
}

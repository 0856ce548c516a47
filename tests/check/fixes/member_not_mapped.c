// SAYS: map `s.b` too
int main(void) {
  struct { int a, b; } s = {1, 2};
  int seen;
#ifdef FIXED
#pragma omp target map(to: s.a, s.b) map(from: seen)
#else
#pragma omp target map(to: s.a) map(from: seen)
#endif
  seen = s.a + s.b; // FINDS: out-of-bounds
  return seen != 3;
}

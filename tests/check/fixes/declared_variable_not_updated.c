// SAYS: add `#pragma omp target update to(scale)` before line 7
int scale = 1;
#pragma omp declare target(scale)
int main(void) {
  int seen;
  scale = 4;
#pragma omp target map(from: seen)
  seen = scale; // FINDS: stale-read
  return seen != 4;
}

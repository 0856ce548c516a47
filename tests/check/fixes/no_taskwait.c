// SAYS: add `#pragma omp taskwait` before line 7
int main(void) {
  int v[8] = {0};
#pragma omp target map(tofrom: v) nowait
  v[3] = 5;

  return v[3] != 5; // FINDS: stale-read
}

// SAYS: target update to(v)
int main(void) {
  int v[8] = {0};
#pragma omp target data map(tofrom: v)
  {
    v[2] = 7;
#ifdef FIXED
#pragma omp target update to(v)
#endif
  }
  return v[2] != 7; // FINDS: stale-read
}

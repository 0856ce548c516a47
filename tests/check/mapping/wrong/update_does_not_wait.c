// The wait comes too late for the copy.
int main(void) {
  int v[4] = {0};
#pragma omp target enter data map(to: v)
#pragma omp target nowait
  v[1] = 1;
#pragma omp target update from(v)
#pragma omp taskwait
  return v[1] != 1; // FINDS: stale-read
}

// `norm` is present, but the second region does not map it, and so gets the host's value.
int main(void) {
  double norm = 1, v[8];
#pragma omp target data map(tofrom: norm)
  {
#pragma omp target map(tofrom: norm)
    norm = 4;
#pragma omp target map(from: v) // FINDS: stale-read
    for (int i = 0; i < 8; i++)
      v[i] = i / norm;
  }
  return v[4] != 1;
}

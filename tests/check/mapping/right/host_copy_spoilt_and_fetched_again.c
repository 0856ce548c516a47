int main(void) {
  int v[4] = {1, 2, 3, 4};
#pragma omp target data map(to: v)
  {
    v[0] = -1;
#pragma omp target update from(v)
  }
  return v[0] != 1;
}

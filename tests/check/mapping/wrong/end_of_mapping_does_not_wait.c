static int region(void) {
  int v[4] = {0};
#pragma omp target data map(v)
  {
#pragma omp target nowait
    v[1] = 1;
  }
  return v[1]; // FINDS: stale-read
}

static int exit_data(void) {
  int w[4] = {0};
#pragma omp target enter data map(to: w)
#pragma omp target nowait
  w[1] = 1;
#pragma omp target exit data map(from: w)
  return w[1]; // FINDS: stale-read
}

int main(void) { return region() + exit_data() != 2; }

static int neighbour(void) {
  struct { int step; float residual; } state = {0, 0};
#pragma omp target data map(state)
  {
#pragma omp target
    state.residual = 1;
    state.step = 7;
  }
  return state.step; // FINDS: stale-read
}

static int other_half(void) {
  static int v[2000];
#pragma omp target data map(to: v)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 1001; i++)
      v[i] = 1;
    for (int i = 1001; i < 2000; i++)
      v[i] = 2;
#pragma omp target update from(v)
  }
  return v[1001]; // FINDS: stale-read
}

static int at_exit(void) {
  int v[4] = {0};
#pragma omp target enter data map(to: v)
  v[2] = 2;
#pragma omp target exit data map(from: v)
  return v[2]; // FINDS: stale-read
}

int main(void) { return neighbour() + other_half() + at_exit() != 11; }

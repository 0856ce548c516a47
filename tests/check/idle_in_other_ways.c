enum { N = 20000 };
static char v[N];
int main(void) {
#pragma omp target data map(tofrom: v)
  {
#pragma omp target simd // FINDS: idle-threads
    for (int i = 0; i < N; i++)
      v[i]++;
#pragma omp target
#pragma omp for // FINDS: idle-threads
    for (int i = 0; i < N; i++)
      v[i]++;
#pragma omp target teams distribute parallel for num_teams(1) // FINDS: idle-threads
    for (int i = 0; i < N; i++)
      v[i]++;
#pragma omp target parallel
#pragma omp single
    for (int i = 0; i < N; i++) // FINDS: idle-threads
      v[i]++;
    // No edit may divide this one, or it would race.
#pragma omp target
    for (int i = 1; i < N; i++) // FINDS: idle-threads
      v[i] += v[i - 1];
  }
}

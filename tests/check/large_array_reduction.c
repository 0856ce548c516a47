// The loops that fill a reduction's private arrays are not the program's, so they get no advice.
enum { BINS = 20000 };
static int bins[BINS];

int main(void) {
#pragma omp target data map(bins)
  {
#pragma omp target teams distribute parallel for reduction(+: bins) num_teams(2) thread_limit(2)
    for (int i = 0; i < 100; i++)
      bins[i % 7] += 1;
#pragma omp target
    for (int round = 0; round < 2; round++) {
#pragma omp simd reduction(+: bins)
      for (int i = 0; i < 100; i++)
        bins[i % 7] += 1;
    }
  }
  return bins[0] != 45;
}

// Each kernel lacks one barrier.
#include <omp.h>
enum { N = 64 };
static int out[N];

static void neighbour(void) {
#pragma omp target map(from: out)
  {
    int tile[N] = {0};
#pragma omp parallel num_threads(N)
    {
      int me = omp_get_thread_num();
      tile[me] = me;          // FINDS: data-race
      out[me] = tile[me ^ 1]; // FINDS: data-race
    }
  }
}

static void after_nowait(void) {
#pragma omp target map(from: out)
  {
    int tile[N] = {0};
#pragma omp parallel num_threads(N)
    {
#pragma omp for nowait
      for (int i = 0; i < N; i++)
        tile[i] = i; // FINDS: data-race
#pragma omp for
      for (int i = 0; i < N; i++)
        out[i] = tile[N - 1 - i]; // FINDS: data-race
    }
  }
}

static void after_masked(void) {
  int scale = 0;
#pragma omp target parallel num_threads(N) map(scale) map(from: out)
  {
#pragma omp masked
    scale = 3;                         // FINDS: data-race
    out[omp_get_thread_num()] = scale; // FINDS: data-race
  }
}

// The read comes first, in the round before the write.
static void before_reuse(void) {
#pragma omp target map(out)
  {
    int tile[N];
#pragma omp parallel num_threads(N)
    for (int round = 0, me = omp_get_thread_num(); round < 2; round++) {
      tile[me] = round; // FINDS: data-race
#pragma omp barrier
      out[me] += tile[(me + 32) % N]; // FINDS: data-race
    }
  }
}

// It would work in one warp that ran in step.
static void tree_in_one_warp(void) {
#pragma omp target parallel num_threads(32) map(out)
  for (int half = 16, me = omp_get_thread_num(); half > 0; half /= 2)
    if (me < half)
      out[me] += out[me + half]; // FINDS: data-race
}

static void reduction_not_finished(void) {
  int sum = 0;
#pragma omp target parallel num_threads(N) map(sum) map(from: out)
  {
#pragma omp for reduction(+: sum) nowait // FINDS: data-race
    for (int i = 0; i < N; i++)
      sum += i;
    out[omp_get_thread_num()] = sum; // FINDS: data-race
  }
}

int main(void) {
  neighbour();
  after_nowait();
  after_masked();
  before_reuse();
  tree_in_one_warp();
  reduction_not_finished();
}

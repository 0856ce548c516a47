// `ordered` regions and doacross loops run in the order of their iterations, on the schedule's threads.
#include <assert.h>
#include <omp.h>
enum { N = 70 };

static void check(void) {
  int log[N], logged = 0, owner[N], threads = 0, sums[N] = {0}, wave[6][6];
#pragma omp parallel num_threads(3)
  {
#pragma omp for ordered schedule(static, 2)
    for (int i = 0; i < N; i++) {
      owner[i] = omp_get_thread_num();
      if (i % 3) {
#pragma omp ordered
        log[logged++] = i, threads = omp_get_num_threads();
      }
    }
#pragma omp for ordered(1) schedule(dynamic)
    for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink: i - 1)
      sums[i] = sums[i - 1] + i;
#pragma omp ordered depend(source)
    }
#pragma omp for ordered(2)
    for (int i = 0; i < 6; i++)
      for (int j = 0; j < 6; j++) {
#pragma omp ordered depend(sink: i - 1, j) depend(sink: i, j - 1)
        wave[i][j] = i && j ? wave[i - 1][j] + wave[i][j - 1] : 1;
#pragma omp ordered depend(source)
      }
  }
  for (int i = 0, at = 0; i < N; i++)
    assert(owner[i] == i / 2 % threads && (i % 3 == 0 || log[at++] == i));
  assert(sums[N - 1] == N * (N - 1) / 2 && wave[5][5] == 252);
}

int main(void) {
  check();
#pragma omp target teams num_teams(2)
  check();
}

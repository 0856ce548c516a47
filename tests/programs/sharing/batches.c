// A thread takes its iterations of a short body in batches, and then the rest. Each must run once, at any length.
#include <assert.h>
enum { MOST = 2100, START = -7 };

int counts[MOST], weights[MOST], ends[2];

int main(void) {
  for (int i = 0; i < MOST; i++)
    weights[i] = i;
  const int lengths[] = {0, 1, 64, 131, 132, 511, 512, 513, 1023, 1024, 1025, MOST};
  for (int each = 0; each < sizeof lengths / sizeof *lengths; each++) {
    int n = ends[1] = lengths[each], last = -1, *w = weights;
    long sum = 0, ragged = 0, combined = 0;
#pragma omp target teams num_teams(1) map(sum, ragged, last)
    {
#pragma omp parallel for lastprivate(last)
      for (int i = START; i < START + n; i++)
        counts[i - START] += 1 + weights[0], last = i;
#pragma omp parallel for reduction(+: sum) num_threads(33)
      for (unsigned long i = n; i > 0; i--)
        sum += weights[i - 1];
#pragma omp parallel for reduction(+: ragged)
      for (int i = ends[0]; i < ends[1]; i++)
        ragged += weights[i];
    }
#pragma omp target teams distribute parallel for num_teams(2) reduction(+: combined) map(to: w[0:MOST])
    for (int i = 0; i < n; i++)
      combined += w[i];
    assert(sum == n * (n - 1L) / 2 && ragged == sum && combined == sum && (n == 0 || last == START + n - 1));
    for (int i = 0; i < MOST; counts[i++] = 0)
      assert(counts[i] == (i < n));
  }
}

#include <assert.h>
#include <omp.h>

#pragma omp assumes no_openmp_constructs(0)

static void count(int *total) {
#pragma omp scope reduction(+: total[:2])
  total[0] += 1, total[1] += omp_get_thread_num();
}

int main(void) {
  int sum = 0, first = 5, own = 1, threads, seen = 0, total[2] = {0, 0};
#pragma omp target parallel map(sum, seen, total, own) map(from: threads) num_threads(40)
  {
#pragma omp scope firstprivate(first) private(own) reduction(+: sum)
    {
      own = first++;
#pragma omp assume holds(own == 5)
#pragma omp for nowait
      for (int i = 0; i < 100; i++)
        sum += own;
    }
#pragma omp atomic
    seen += sum;
    count(total);
#pragma omp masked
    threads = omp_get_num_threads();
  }
  assert(sum == 500 && seen == 500 * threads && own == 1);
  assert(total[0] == threads && total[1] == threads * (threads - 1) / 2);
}

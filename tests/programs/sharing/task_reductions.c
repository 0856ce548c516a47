#include <assert.h>
#include <omp.h>

typedef struct { long count, *unused; } Tally;
#pragma omp declare reduction(merge: Tally: omp_out.count += omp_in.count)

// No reduction is in sight here, and `sum` points to the caller's private copy.
static void descend(int depth, long *sum) {
  *sum += 1;
  for (int child = 0; child < 2 && depth; child++) {
#pragma omp task in_reduction(+: sum[:1])
    descend(depth - 1, sum);
  }
}

static void in_group(int n, long *results) {
  long sum = 100, most = -5, bins[4] = {0, 0, 0, 9}, nodes = 0, *at = &nodes;
  Tally tally = {3};
#pragma omp taskgroup task_reduction(+: sum, bins[1:2], at[:1]) task_reduction(max: most) task_reduction(merge: tally)
  {
    for (int i = 0; i < n; i++) {
#pragma omp task in_reduction(+: sum, bins[1:2]) in_reduction(max: most) in_reduction(merge: tally)
      {
        sum += i, bins[1 + i % 2]++, tally.count++, most = i > most ? i : most;
#pragma omp task in_reduction(+: sum)
        sum += 1000;
      }
    }
#pragma omp taskloop in_reduction(+: sum) nogroup num_tasks(strict: 3)
    for (int i = 0; i < 10; i++)
      sum++;
#pragma omp task in_reduction(+: at[:1])
    descend(3, at);
  }
  *results = sum == 110 + 1000 * n + n * (n - 1) / 2 && most == n - 1 && tally.count == 3 + n && nodes == 15 &&
             bins[0] == 0 && bins[1] == n / 2 && bins[2] == n / 2 && bins[3] == 9;
}

static int with_threads(void) {
  int looped = 0, scoped = 0, threads = 0;
#pragma omp parallel for reduction(task, +: looped) num_threads(5)
  for (int i = 0; i < 60; i++) {
    looped += 2;
#pragma omp task in_reduction(+: looped)
    looped += i;
  }
#pragma omp parallel num_threads(5)
#pragma omp scope reduction(task, +: scoped, threads)
  {
    threads++;
#pragma omp task in_reduction(+: scoped)
    scoped += 3;
  }
  return looped == 120 + 1770 && scoped == 3 * threads;
}

int main(void) {
  long is_right[2] = {0, 0}, total = 1;
  int agrees = 0;
#pragma omp target map(is_right[1], agrees)
  in_group(20, &is_right[1]), agrees = with_threads();
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    in_group(200, &is_right[0]);
#pragma omp taskgroup task_reduction(+: total)
    {
#pragma omp target in_reduction(+: total) nowait
      total += 10;
#pragma omp task in_reduction(+: total)
      total += 100;
    }
  }
  assert(is_right[0] && is_right[1] && agrees && with_threads() && total == 111);
}

// Clauses of OpenMP 6.0 that ferry obeys, or that only permit something.
#include <assert.h>
#include <omp.h>
#include <unistd.h>

int main(void) {
  int x = 0, seen = -1, threads = 0, n = 3;
#pragma omp parallel num_threads(strict: n) shared(parallel: x, seen)
#pragma omp single
  {
#pragma omp task depend(out: x) threadset(omp_pool) replayable(0)
    usleep(20000), x = 1;
#pragma omp task transparent
    {
#pragma omp task depend(inout: x)
      usleep(20000), x *= 5;
    }
#pragma omp task depend(task, in: x)
    seen = x;
  }
  assert(seen == 5);
#pragma omp target parallel num_threads(strict: 40) map(target, tofrom: threads)
#pragma omp atomic memscope(device)
  threads++;
  assert(threads == 40);
#pragma omp target parallel num_threads(strict: 8) thread_limit(2) severity(warning) message("too few") map(threads)
#pragma omp atomic
  threads++;
  assert(threads == 42); // STDERR: too few
#pragma omp parallel num_threads(strict: 4) if(n < 0)
  threads++;
#pragma omp target parallel num_threads(strict: 8) thread_limit(2)
  assert(0); // STDERR: the team has fewer threads
} // EXIT: 1

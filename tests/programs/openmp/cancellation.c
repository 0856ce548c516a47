// Cancelled regions, loops and task groups end, and release the threads that wait at their barriers.
// ENV: OMP_CANCELLATION=true
// DEVICES: host
#include <assert.h>
#include <omp.h>

int main(void) {
  int after_barrier = 0, after_cancel = 0, after_loop = 0, threads = 0;
#pragma omp parallel num_threads(3)
  {
#pragma omp cancel parallel if(omp_get_thread_num() == 0)
#pragma omp barrier
    after_barrier = 1;
  }
#pragma omp parallel num_threads(3) reduction(+: after_loop)
  {
#pragma omp for
    for (int i = 0; i < 90; i++) {
#pragma omp cancel for
      after_cancel = 1;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 90; i++) {
#pragma omp cancel for
      after_cancel = 1;
    }
    after_loop++;
#pragma omp single
#pragma omp taskgroup
#pragma omp task
    {
      threads = omp_get_num_threads();
#pragma omp cancel taskgroup
      after_cancel = 1;
    }
  }
  assert(!after_barrier && !after_cancel && after_loop == threads);
}

// Threads that wait for their turn under a lock let the others have it, last thread first.
#include <assert.h>
#include <omp.h>

int main(void) {
  int turns[2], threads;
#pragma omp target map(from: turns, threads)
  {
    int turn = 0, other = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(35)
    {
      int own = omp_get_num_threads() - 1 - omp_get_thread_num();
      for (int is_done = 0; !is_done;) {
#pragma omp critical
        if (turn == own) turn++, is_done = 1;
      }
#pragma omp barrier
      for (int is_done = 0; !is_done;) {
        omp_set_lock(&lock);
        if (other == own) other++, is_done = 1;
        omp_unset_lock(&lock);
      }
#pragma omp single
      threads = omp_get_num_threads();
    }
    turns[0] = turn, turns[1] = other;
  }
  assert(turns[0] == threads && turns[1] == threads);
}

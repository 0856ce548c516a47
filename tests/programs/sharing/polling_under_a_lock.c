// Threads that wait for their turn under a lock let the others have it, last thread first.
#include <assert.h>
#include <omp.h>

// The threads that wait share their warps with those that they wait for.
static void queue(void) {
  int count = 0, made = 0, taken = 0;
#pragma omp target parallel num_threads(96) map(count, made, taken)
  {
    int own = omp_get_thread_num();
    if (own % 2) {
      for (int has_one = 0; !has_one;) {
#pragma omp critical
        if (count > 0) count--, taken++, has_one = 1;
      }
    } else {
#pragma omp critical
      count++, made++;
    }
  }
  assert(taken == made - count && count <= 1);
}

int main(void) {
  queue();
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

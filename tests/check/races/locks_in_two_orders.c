// No thread waits in this run, since each takes its turn, but nothing in the program's order says so.
// SAYS: take two locks in opposite orders
// SAYS: 3 threads each take a lock that the next one holds
#include <omp.h>

// Relaxed atomics order nothing.
static void wait_for(int *turn, int me) {
  while (__atomic_load_n(turn, __ATOMIC_RELAXED) != me)
    continue;
}

#define IN_TURN(threads, work)                                                                                         \
  _Pragma("omp target") {                                                                                              \
    omp_lock_t locks[3];                                                                                               \
    int turn = 0;                                                                                                      \
    for (int i = 0; i < 3; i++)                                                                                        \
      omp_init_lock(&locks[i]);                                                                                        \
    const int count = threads;                                                                                         \
    _Pragma("omp parallel num_threads(count)") {                                                                       \
      int me = omp_get_thread_num();                                                                                   \
      omp_lock_t *first = &locks[me], *second = &locks[(me + 1) % count];                                              \
      wait_for(&turn, me);                                                                                             \
      work;                                                                                                            \
      __atomic_store_n(&turn, me + 1, __ATOMIC_RELAXED);                                                               \
    }                                                                                                                  \
  }
#define BOTH(a, b) omp_set_lock(a), omp_set_lock(b), omp_unset_lock(b), omp_unset_lock(a)

static void two(void) {
  IN_TURN(2, BOTH(first, second)) // FINDS: deadlock
}

static void three(void) {
  IN_TURN(3, BOTH(first, second)) // FINDS: deadlock
}

static void right(void) {
  IN_TURN(3, first < second ? (BOTH(first, second)) : (BOTH(second, first)))
  IN_TURN(2, (omp_set_lock(&locks[2]), BOTH(first, second), omp_unset_lock(&locks[2])))
  IN_TURN(2, (omp_set_lock(first), omp_test_lock(second) ? omp_unset_lock(second) : (void)0, omp_unset_lock(first)))
#pragma omp target
  {
    omp_lock_t a, b;
    omp_init_lock(&a), omp_init_lock(&b);
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == 0)
        BOTH(&a, &b);
#pragma omp barrier
      if (omp_get_thread_num() == 1)
        BOTH(&b, &a);
    }
  }
}

int main(void) {
  two();
  three();
  right();
}

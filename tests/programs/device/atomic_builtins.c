// <stdatomic.h> and GCC's builtins give the same results on both sides, and lose no update.
#include <assert.h>
#include <limits.h>
#include <stdatomic.h>

static void standard(memory_order order) {
  atomic_int n = ATOMIC_VAR_INIT(1);
  atomic_init(&n, INT_MAX);
  assert(atomic_fetch_add(&n, 1) == INT_MAX && atomic_load_explicit(&n, order++) == INT_MIN);
  assert(order == memory_order_consume && kill_dependency(n) == INT_MIN && atomic_is_lock_free(&n));
  atomic_store(&n, 12);
  assert(atomic_fetch_sub(&n, 2) == 12 && atomic_fetch_or(&n, 5) == 10 && atomic_fetch_and(&n, 6) == 15);
  assert(atomic_fetch_xor(&n, 3) == 6 && atomic_exchange(&n, 9) == 5);
  int expected = 8;
  assert(!atomic_compare_exchange_strong(&n, &expected, 1) && expected == 9 && n == 9);
  assert(atomic_compare_exchange_strong(&n, &expected, 1) && expected == 9 && n == 1);

  long cells[4] = {0, 1, 2, 3};
  long *_Atomic cursor = cells;
  assert(atomic_fetch_add(&cursor, 3) == cells && *atomic_fetch_sub(&cursor, 1) == 3 && *cursor == 2);
  atomic_bool yes = 0;
  assert(!atomic_exchange(&yes, 256) && yes == 1);
  atomic_flag flag = ATOMIC_FLAG_INIT;
  assert(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));
  atomic_flag_clear(&flag);
  assert(!(atomic_flag_test_and_set_explicit)(&flag, order));
  atomic_thread_fence(memory_order_acq_rel);
  atomic_signal_fence(memory_order_relaxed);
}

static void gnu(void) {
  unsigned char byte = 250;
  assert(__sync_add_and_fetch(&byte, 10) == 4 && __sync_fetch_and_nand(&byte, 6) == 4 && byte == 251);
  assert(__atomic_nand_fetch(&byte, 15, __ATOMIC_RELAXED) == 244 && __sync_sub_and_fetch(&byte, 4) == 240);
  short half = -1;
  assert(__sync_val_compare_and_swap(&half, 0, 5) == -1 && __sync_val_compare_and_swap(&half, -1, 5) == -1);
  assert(!__sync_bool_compare_and_swap(&half, 4, 6) && __sync_bool_compare_and_swap(&half, 5, 6));
  assert(__sync_lock_test_and_set(&half, 1) == 6);
  __sync_lock_release(&half);
  __sync_synchronize();
  assert(half == 0);

  int cells[2], *cursor = cells;
  assert(__atomic_add_fetch(&cursor, sizeof(int), __ATOMIC_SEQ_CST) == cells + 1);
  double real = 0, new = -0.0, old = 7;
  assert(!__atomic_compare_exchange(&real, &new, &old, 0, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE));
  assert(!__builtin_signbit(new));
  __atomic_store(&real, &old, __ATOMIC_RELEASE);
  __atomic_exchange(&real, &(double){2.5}, &new, __ATOMIC_ACQ_REL);
  __atomic_load(&real, &old, __ATOMIC_ACQUIRE);
  assert(new == 7 && old == 2.5);
}

enum { ROUNDS = 600 };

struct tallies {
  atomic_long count;
  _Atomic float sum;
  atomic_flag lock;
  unsigned short narrow;
  int highest, guarded;
};

static void contend(struct tallies *all, int i) {
  atomic_fetch_add_explicit(&all->count, 2, memory_order_relaxed);
  atomic_fetch_add(&all->sum, 0.5f);
  __sync_fetch_and_add(&all->narrow, 1);
  int seen = __atomic_load_n(&all->highest, __ATOMIC_RELAXED);
  while (seen < i && !__atomic_compare_exchange_n(&all->highest, &seen, i, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
  while (atomic_flag_test_and_set_explicit(&all->lock, memory_order_acquire))
    continue;
  all->guarded++;
  atomic_flag_clear_explicit(&all->lock, memory_order_release);
}

static void check(struct tallies *all) {
  assert(all->count == 2 * ROUNDS && all->sum == ROUNDS / 2 && all->narrow == ROUNDS);
  assert(all->highest == ROUNDS - 1 && all->guarded == ROUNDS);
}

int main(void) {
  standard(memory_order_relaxed);
  gnu();
#pragma omp target
  {
    standard(memory_order_relaxed);
    gnu();
  }

  struct tallies host = {0}, device = {0};
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < ROUNDS; i++)
    contend(&host, i);
  check(&host);
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(64)
  for (int i = 0; i < ROUNDS; i++)
    contend(&device, i);
  check(&device);

  // A team's sequential code runs its atomics once, on a local that its threads then share.
#pragma omp target teams num_teams(2) thread_limit(64)
  {
    struct tallies team = {0};
    contend(&team, 0);
#pragma omp parallel for
    for (int i = 1; i < ROUNDS; i++)
      contend(&team, i);
    check(&team);
  }
}

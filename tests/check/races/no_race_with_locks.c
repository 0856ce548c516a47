// Locks that protect data, and locks that hand it over.
#include <assert.h>
#include <omp.h>
enum { N = 64 };

static void a_lock_for_each_bin(void) {
  omp_lock_t locks[4];
  int bins[4] = {0};
#pragma omp target data map(alloc: locks) map(bins)
  {
#pragma omp target
    for (int i = 0; i < 4; i++)
      omp_init_lock(&locks[i]);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 400; i++) {
      while (!omp_test_lock(&locks[i % 4]))
        continue;
      bins[i % 4]++;
      omp_unset_lock(&locks[i % 4]);
    }
  }
  assert(bins[3] == 100);
}

static void nestable(void) {
  int count = 0;
#pragma omp target map(count)
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(N)
    {
      omp_set_nest_lock(&lock);
      omp_set_nest_lock(&lock);
      count++;
      omp_unset_nest_lock(&lock);
      count++;
      omp_unset_nest_lock(&lock);
    }
  }
  assert(count == 2 * N);
}

// The items are filled and used outside the lock.
static void queue(void) {
  int items[N], waiting[N], count = 0, sum = 0;
#pragma omp target parallel num_threads(N) map(alloc: items, waiting) map(count, sum) reduction(+: sum)
  {
    int me = omp_get_thread_num(), taken = -1;
    if (me % 2) {
      items[me] = 3;
#pragma omp critical
      waiting[count++] = me;
    } else {
      while (taken < 0) {
#pragma omp critical
        if (count > 0)
          taken = waiting[--count];
      }
      sum += items[taken]++;
    }
  }
  assert(sum == 3 * N / 2);
}

static void first_comer_initialises(void) {
  int table[N], is_ready = 0, sum = 0;
#pragma omp target parallel num_threads(N) map(alloc: table) map(is_ready, sum) reduction(+: sum)
  {
#pragma omp critical
    if (!is_ready) {
      is_ready = 1;
      for (int i = 0; i < N; i++)
        table[i] = 1;
    }
    sum += table[omp_get_thread_num()];
  }
  assert(sum == N);
}

static void last_comer_adds_up(void) {
  int partial[N], done = 0, sum = 0;
#pragma omp target parallel num_threads(N) map(alloc: partial) map(done, sum)
  {
    int is_last;
    partial[omp_get_thread_num()] = 2;
#pragma omp critical
    {
      done++;
      is_last = done == N;
    }
    for (int i = 0; is_last && i < N; i++)
      sum += partial[i];
  }
  assert(sum == 2 * N);
}

static void held_across_a_barrier(void) {
  int data, seen[N];
#pragma omp target map(alloc: data) map(from: seen)
  {
    omp_lock_t gate;
    omp_init_lock(&gate);
#pragma omp parallel num_threads(N)
    {
      int me = omp_get_thread_num();
      if (me == 40)
        omp_set_lock(&gate);
#pragma omp barrier
      if (me == 40)
        data = 7;
      else
        omp_set_lock(&gate);
      omp_unset_lock(&gate);
      seen[me] = data;
    }
  }
  assert(seen[0] == 7);
}

// The leader holds the lock for its whole team.
static void held_round_a_region(void) {
  omp_lock_t lock;
  int v[N] = {0};
#pragma omp target data map(alloc: lock) map(v)
  {
#pragma omp target map(lock)
    omp_init_lock(&lock);
#pragma omp target teams distribute num_teams(3) map(lock)
    for (int round = 0; round < 6; round++) {
      omp_set_lock(&lock);
#pragma omp parallel for
      for (int i = 0; i < N; i++)
        v[(i + round) % N]++;
      omp_unset_lock(&lock);
    }
  }
  assert(v[9] == 6);
}

static void in_order(void) {
  int sums[N + 1] = {0}, twice[N];
#pragma omp target parallel for ordered num_threads(40) map(sums) map(from: twice)
  for (int i = 0; i < N; i++) {
#pragma omp ordered
    sums[i + 1] = sums[i] + 1;
    twice[i] = 2 * sums[i];
  }
  assert(twice[N - 1] == 2 * (N - 1));
}

int main(void) {
  a_lock_for_each_bin();
  nestable();
  queue();
  first_comer_initialises();
  last_comer_adds_up();
  held_across_a_barrier();
  held_round_a_region();
  in_order();
}

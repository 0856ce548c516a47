// Atomics and reductions, and order that is built from flushes.
#include <assert.h>
#include <omp.h>
enum { N = 64, TEAMS = 5 };

typedef struct { int value, at; } Best;
#pragma omp declare reduction(best: Best: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, -1})

static void every_kind(void) {
  int next = 0, slots[10 * N], bins[4] = {0};
  char small[4] = {0};
  double product = 1;
  double _Complex wave = 0;
  Best top = {-1, -1};
#pragma omp target teams distribute parallel for map(next, small, product) map(from: slots) \
    reduction(+: bins, wave) reduction(best: top)
  for (int i = 0; i < 10 * N; i++) {
    int mine;
#pragma omp atomic capture
    mine = next++;
    slots[mine] = i;
#pragma omp atomic
    small[i % 4] |= 1;
#pragma omp atomic
    product *= 1;
    bins[i % 4]++, wave += 1;
    if (i > top.value)
      top = (Best){i, i};
  }
  assert(next == 10 * N && top.at == 10 * N - 1 && bins[1] == 10 * N / 4);
}

static void flag_between_flushes(void) {
  int data, flag = 0, seen[N];
#pragma omp target parallel num_threads(N) map(alloc: data) map(flag) map(from: seen)
  {
    if (omp_get_thread_num() == 33) {
      data = 5;
#pragma omp flush
#pragma omp atomic write
      flag = 1;
    }
    for (int ready = 0; !ready;) {
#pragma omp atomic read
      ready = flag;
    }
#pragma omp flush
    seen[omp_get_thread_num()] = data;
  }
  assert(seen[0] == 5);
}

static void home_made_lock(void) {
  int lock = 0, count = 0;
#pragma omp target teams distribute parallel for map(lock, count)
  for (int i = 0; i < 3 * N; i++) {
    for (int was = 1; was;) {
#pragma omp atomic capture acquire
      { was = lock; lock = 1; }
    }
    count++;
#pragma omp atomic write release
    lock = 0;
  }
  assert(count == 3 * N);
}

static void last_team_adds_up(void) {
  int partial[TEAMS * N], done = 0, sum = 0;
#pragma omp target teams num_teams(TEAMS) map(alloc: partial) map(done, sum)
  {
    int finished;
#pragma omp parallel num_threads(N)
    {
      partial[omp_get_team_num() * N + omp_get_thread_num()] = 1;
#pragma omp barrier
#pragma omp single
#pragma omp atomic capture acq_rel
      finished = ++done;
      if (finished == TEAMS) {
#pragma omp for reduction(+: sum)
        for (int i = 0; i < TEAMS * N; i++)
          sum += partial[i];
      }
    }
  }
  assert(sum == TEAMS * N);
}

static void barrier_for_all_teams(void) {
  int v[2][TEAMS * N] = {0}, arrived = 0;
#pragma omp target teams num_teams(TEAMS) map(v, arrived)
#pragma omp parallel num_threads(N)
  for (int step = 0, me = omp_get_team_num() * N + omp_get_thread_num(); step < 4; step++) {
    v[1 - step % 2][me] = v[step % 2][(me + N + 1) % (TEAMS * N)] + 1;
#pragma omp barrier
#pragma omp single
    {
#pragma omp atomic update seq_cst
      arrived++;
      for (int count = 0; count < TEAMS * (step + 1);) {
#pragma omp atomic read seq_cst
        count = arrived;
      }
    }
  }
  assert(v[0][0] == 4);
}

int main(void) {
  every_kind();
  flag_between_flushes();
  home_made_lock();
  last_team_adds_up();
  barrier_for_all_teams();
}

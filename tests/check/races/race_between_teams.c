// Nothing orders one team with another.
#include <omp.h>
enum { N = 4096 };
static int v[N + 1], w[N];

static void barrier_is_for_one_team(void) {
#pragma omp target teams num_teams(2) map(v, w)
#pragma omp parallel num_threads(32)
  {
    int me = omp_get_team_num() * 32 + omp_get_thread_num();
    v[me] = me; // FINDS: data-race
#pragma omp barrier
    w[me] = v[63 - me]; // FINDS: data-race
  }
}

static void one_team_initialises(void) {
  int total = 0;
#pragma omp target teams num_teams(3) map(total)
  {
    if (omp_get_team_num() == 0)
      total = 0; // FINDS: data-race
#pragma omp atomic
    total++; // FINDS: data-race
  }
}

static void reduced_in_each_team_only(void) {
  int total = 0;
#pragma omp target teams distribute num_teams(4) map(total)
  for (int row = 0; row < 8; row++) {
    int sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < 100; i++)
      sum += i;
    total += sum; // FINDS: data-race
  }
}

static void scratch_for_all_teams(void) {
  int scratch[32];
#pragma omp target teams distribute num_teams(4) map(alloc: scratch) map(w)
  for (int row = 0; row < 8; row++) {
#pragma omp parallel for
    for (int i = 0; i < 32; i++)
      scratch[i] = row + i; // FINDS: data-race
    w[row] = scratch[row];  // FINDS: data-race
  }
}

static void one_pair_in_thousands(void) {
#pragma omp target teams distribute parallel for map(v)
  for (int i = 0; i < N; i++)
    v[i == N - 1 ? 7 : i] = i; // FINDS: data-race
}

static void each_team_has_its_own_lock(void) {
  int count = 0;
#pragma omp target teams num_teams(2) map(count)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(4)
    {
      omp_set_lock(&lock);
      count += omp_get_team_num(); // FINDS: data-race
      omp_unset_lock(&lock);
    }
  }
}

int main(void) {
#pragma omp target data map(to: v, w)
  {
    barrier_is_for_one_team();
    one_team_initialises();
    reduced_in_each_team_only();
    scratch_for_all_teams();
    one_pair_in_thousands();
    each_team_has_its_own_lock();
  }
}

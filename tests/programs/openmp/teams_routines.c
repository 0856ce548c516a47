// ENV: OMP_NUM_TEAMS_DEV=5 OMP_TEAMS_THREAD_LIMIT_DEV=64
#include <assert.h>
#include <omp.h>

int main(void) {
  int teams, threads, on_host;
#pragma omp target map(from: teams, threads, on_host)
  teams = omp_get_max_teams(), threads = omp_get_teams_thread_limit(), on_host = omp_is_initial_device();
  assert(on_host || (teams == 5 && threads == 64));

  omp_set_num_teams(3);
  omp_set_teams_thread_limit(2);
  teams = threads = 0;
#pragma omp teams reduction(+: teams) reduction(max: threads)
  {
    teams++;
#pragma omp parallel reduction(max: threads) num_threads(4)
    threads = omp_get_num_threads();
  }
  assert(teams == 3 && threads == 2 && omp_get_max_teams() == 3);
}

// What does not fit in shared memory follows its allocator's fallback.
#include <assert.h>
#include <omp.h>

static int of_team[20000], small[4];
#pragma omp groupprivate(of_team, small)

static int *last_of_team(void) { return &of_team[19999]; }

int main(int argc, char **argv) {
  int got[3][3], own[2000], n = 31 + argc, wrong = 0;
#pragma omp target teams num_teams(3) thread_limit(32) map(from: got)
  {
    int t = omp_get_team_num();
    int vast[20000]; // PLACED: vast global
    int fits[32];    // PLACED: fits shared
    int sized[n];    // PLACED: sized dynamic
#pragma omp allocate(vast, fits, sized) allocator(omp_cgroup_mem_alloc)
#pragma omp parallel for
    for (int i = 0; i < 32; i++)
      vast[19999 - i] = t + i, fits[i] = i, sized[i] = t, of_team[19999 - i] = 10 * t + i;
    small[0] = t;
    got[t][0] = vast[19968], got[t][1] = fits[31] + sized[31], got[t][2] = *last_of_team() + small[0];
  }
  for (int t = 0; t < 3; t++)
    assert(got[t][0] == t + 31 && got[t][1] == 31 + t && got[t][2] == 11 * t);

#pragma omp target parallel num_threads(32) private(own) allocate(omp_pteam_mem_alloc: own) reduction(+: wrong)
  {
    own[1999] = omp_get_thread_num();
#pragma omp barrier
    wrong += own[1999] != omp_get_thread_num();
  }
  assert(!wrong);
}

// Some threads have no iteration.
// SAYS: later accesses were not checked
#include <omp.h>
static int v[64];

int main(void) {
#pragma omp target teams num_teams(2) map(v)
#pragma omp parallel num_threads(32)
  for (int i = omp_get_thread_num(); i < 20; i += 16) {
    v[omp_get_team_num() * 32 + omp_get_thread_num()]++;
#pragma omp barrier // FINDS: barrier-divergence
  }
}

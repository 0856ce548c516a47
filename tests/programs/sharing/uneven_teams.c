// Teams with different numbers of threads still run each iteration of a combined loop once.
#include <omp.h>

int main(void) {
  int visits[200] = {0}, bad = 0;
#pragma omp target teams num_teams(4)
#pragma omp distribute parallel for num_threads(1 + 3 * omp_get_team_num())
  for (int i = 0; i < 200; i++)
    visits[i]++;
  for (int i = 0; i < 200; i++)
    bad += visits[i] != 1;
  return bad != 0;
}

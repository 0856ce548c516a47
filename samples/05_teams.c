// Lesson 5: teams, threads and loops.
//
// Predict: two teams of four threads share 16 iterations. Who runs iteration 5? And iteration 9?
// Run:     ferry run 05_teams.c
// Change:  drop `distribute`. Then put it back, and drop `parallel for`.
#include <omp.h>
#include <stdio.h>

enum { N = 16, TEAMS = 2 };

int main(void) {
  char thread[TEAMS][N] = {{0}};

#pragma omp target teams num_teams(TEAMS) thread_limit(4) map(tofrom: thread)
#pragma omp distribute parallel for
  for (int i = 0; i < N; i++)
    thread[omp_get_team_num()][i] = '0' + omp_get_thread_num();

  printf("iteration     ");
  for (int i = 0; i < N; i++)
    printf("%3d", i);
  for (int team = 0; team < TEAMS; team++) {
    printf("\nteam %d, thread", team);
    for (int i = 0; i < N; i++)
      printf("%3c", thread[team][i] ? thread[team][i] : '.');
  }
  printf("\n");
}

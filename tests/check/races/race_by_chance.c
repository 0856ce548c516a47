// Each pair of iterations that meets goes to one thread or team here, though nothing promises that.
// SAYS: only by chance did
#include <omp.h>
enum { N = 64 };
static int v[N], w[N], scratch[4];

int main(void) {
#pragma omp target parallel for num_threads(8)
  for (int i = 0; i < N - 8; i++)
    v[i + 8] = v[i] + 1; // FINDS: data-race
#pragma omp target parallel for schedule(static) num_threads(4)
  for (int i = 0; i < N; i++)
    w[i / 2] += i; // FINDS: data-race
  // Whether two teams take turns or halves, one of these shows only by chance.
#pragma omp target teams distribute num_teams(2)
  for (int i = 0; i < 4; i++)
    scratch[i / 2] += i; // FINDS: data-race
#pragma omp target teams distribute num_teams(2)
  for (int i = 0; i < 4; i++)
    scratch[i % 2] += i; // FINDS: data-race

  // These are promised: by a chunk, by the thread's number, by a lone thread, and by the thread's own variable.
#pragma omp target parallel for schedule(static, 2) num_threads(4)
  for (int i = 0; i < N; i++)
    w[i / 2] += i;
#pragma omp target parallel for num_threads(4)
  for (int i = 0; i < N; i++)
    scratch[omp_get_thread_num()] += i;
#pragma omp target parallel for num_threads(1)
  for (int i = 1; i < N; i++)
    v[i] = v[i - 1];
#pragma omp target teams distribute num_teams(1)
  for (int i = 1; i < N; i++)
    v[i] = v[i - 1];
  int mine = -1;
#pragma omp target parallel for firstprivate(mine) num_threads(4)
  for (int i = 0; i < N; i++) {
    if (mine < 0)
      mine = i;
    w[mine] += i;
  }
}

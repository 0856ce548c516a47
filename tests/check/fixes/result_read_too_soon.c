// SAYS: remove `nowait`
#include <omp.h>
int main(void) {
  int sum = 0, seen[8];
#pragma omp target parallel num_threads(8) map(tofrom: sum) map(from: seen)
  {
#pragma omp for reduction(+: sum) nowait // FINDS: data-race
    for (int i = 0; i < 8; i++)
      sum += i;
    seen[omp_get_thread_num()] = sum;
  }
  return seen[7] != 28;
}

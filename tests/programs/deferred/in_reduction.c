// Deferred regions take part in a task reduction, beside host tasks.
#include <assert.h>
static void add_up(void) {
  long sum = 0;
#pragma omp taskgroup task_reduction(+: sum)
  for (int i = 1; i <= 40; i++) {
#pragma omp target nowait in_reduction(+: sum)
    sum += i;
#pragma omp task in_reduction(+: sum)
    sum += 1000;
  }
  assert(sum == 40820);
}

int main(void) {
  add_up();
#pragma omp parallel num_threads(3)
#pragma omp single
  add_up();
}

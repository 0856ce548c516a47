// A task shares exactly what every thread of its team shares, also inside `target` and inside another task.
#include <assert.h>
int resident;
#pragma omp declare target(resident)

int main(void) {
  int cells[2] = {0, 0}, *cursor = cells, copied[1] = {0}, kept = -1;
#pragma omp target map(cursor[0:2]) map(from: kept) defaultmap(firstprivate: aggregate)
  {
#pragma omp task
    resident = 5, cursor++, copied[0] = 3;
#pragma omp taskwait
    *cursor = 1;
    kept = copied[0];
  }
#pragma omp target update from(resident)
  assert(resident == 5 && cells[0] == 1 && cells[1] == 0 && kept == 0);

  int value = 1;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task default(firstprivate) shared(kept)
  {
#pragma omp task
    value = 9;
#pragma omp taskwait
    kept = value;
  }
  assert(kept == 1);
}

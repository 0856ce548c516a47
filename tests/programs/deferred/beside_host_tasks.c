// A host task with `depend` leaves the later constructs to the team. They keep their order all the same.
#include <assert.h>
#include <omp.h>
#include <unistd.h>
int v[8] = {1}, unrelated, result;

static void fill(int *w) {
#pragma omp for
  for (int i = 0; i < 8; i++) w[i] = i;
}

static void barrier_in_a_region_on_the_host(void) {
  int x = 0, w[8];
#pragma omp task depend(out: x) shared(x)
  usleep(100000), x = 42;
#pragma omp target parallel if(target: 0) map(w)
  fill(w);
#pragma omp target nowait depend(in: x) map(to: x) map(from: result)
  result = x;
#pragma omp taskwait
  assert(result == 42);
}

static void mappings_come_and_go(void) {
#pragma omp task depend(out: unrelated)
  unrelated = 1;
#pragma omp target enter data map(to: v) nowait depend(out: v)
#pragma omp target map(present, alloc: v) map(from: result)
  result = v[0];
  assert(result == 1);
#pragma omp target nowait map(present, alloc: v) depend(inout: v)
  v[0]++;
#pragma omp target exit data map(from: v) nowait
#pragma omp taskwait
  assert(v[0] == 2);
  assert(!omp_get_num_devices() || !omp_target_is_present(v, 0));

#pragma omp target data map(v)
  {
#pragma omp target nowait map(present, alloc: v) depend(inout: v)
    v[0]++;
  }
#pragma omp taskwait
  assert(v[0] == 3);
}

int main(void) {
#pragma omp parallel num_threads(1)
  {
    barrier_in_a_region_on_the_host();
    mappings_come_and_go();
  }
}

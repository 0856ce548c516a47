#include <omp.h>
int v[100], w[100];

static void two_writers(void) {
#pragma omp target teams distribute parallel for nowait
  for (int i = 0; i <= 50; i++) v[i] = 1;
#pragma omp target teams distribute parallel for nowait
  for (int i = 50; i < 100; i++) v[i] = 2; // FINDS: data-race
#pragma omp taskwait
}

static void writer_after_reader(void) {
#pragma omp target nowait depend(in: v)
  w[0] = v[3];
#pragma omp target nowait depend(in: v)
  v[3] = 5; // FINDS: data-race
#pragma omp taskwait
}

static void update_under_a_kernel(void) {
#pragma omp target nowait
  w[1] = v[4];
#pragma omp target update to(v[4:1]) // FINDS: data-race
#pragma omp taskwait
}

static void kernel_under_an_update(void) {
#pragma omp target update from(w) nowait
#pragma omp target
  w[2] = 9; // FINDS: data-race
#pragma omp taskwait
}

static void in_a_block(void) {
  int *block = omp_target_alloc(sizeof *block, 0);
  for (int i = 0; i < 2; i++) {
#pragma omp target nowait is_device_ptr(block)
    *block = i; // FINDS: data-race
  }
#pragma omp taskwait
  omp_target_free(block, 0);
}

int main(void) {
#pragma omp target data map(v, w)
  {
    two_writers();
    writer_after_reader();
    update_under_a_kernel();
    kernel_under_an_update();
  }
  two_writers();
  in_a_block();
}

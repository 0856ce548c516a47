// With no dependences at all, a thread's mappings still come and go in the program's order.
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
enum { LENGTH = 8000, CHUNK = 500 };

static void add_one(int *v) {
#pragma omp target teams distribute parallel for nowait
  for (int i = 0; i < LENGTH; i++) v[i]++;
}

int main(void) {
  int *v = calloc(LENGTH, sizeof *v), *sums = calloc(LENGTH, sizeof *sums);
#pragma omp target data map(v[:LENGTH])
  add_one(v);
#pragma omp taskwait
  assert(v[LENGTH - 1] == 1);

  for (int round = 0; round < 5; round++) {
#pragma omp target enter data nowait map(to: v[:LENGTH])
    add_one(v);
#pragma omp taskwait
#pragma omp target exit data nowait map(from: v[:LENGTH])
  }
#pragma omp taskwait
  assert(v[LENGTH - 1] == 6);

  // Neighbouring chunks cannot be mapped at once, since they share a part of `v`.
  for (int first = 0; first < LENGTH - CHUNK; first += CHUNK) {
#pragma omp target teams distribute parallel for nowait map(to: v[first:CHUNK + 1]) map(from: sums[first:CHUNK])
    for (int i = first; i < first + CHUNK; i++) sums[i] = v[i] + v[i + 1];
  }
#pragma omp taskwait
  for (int i = 0; i < LENGTH - CHUNK; i++) assert(sums[i] == 12);

  // The runtime maps this block for each region by itself.
  int *block = omp_target_alloc(16 * sizeof *block, omp_get_initial_device());
  for (int i = 0; i < 16; i++) {
#pragma omp target nowait
    block[i] = i;
  }
#pragma omp taskwait
  for (int i = 0; i < 16; i++) assert(block[i] == i);
}

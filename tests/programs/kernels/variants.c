// A kernel's variant assumes that pointers lead to different mappings, or are aligned. It must run only then.
// The kernel of each `fast_` function must touch fewer sectors than that of the `slow_` functions after it.
// DEVICES: sim driver gpu
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
enum { N = 64 };

// If `to` lies in `from`, a sum that stays in a register misses its own updates.
#define ACCUMULATE(name, also)                                                                             \
  void name(int n, int *to, const int *from) {                                                             \
    _Pragma("omp target") for (int i = 0; i < n; i++) *to += from[i] + (also);                             \
  }

int table[N];
#pragma omp declare target(table)

ACCUMULATE(fast_apart, 0)
ACCUMULATE(slow_in_one_mapping, 0)
ACCUMULATE(slow_associated, 0)
ACCUMULATE(slow_device_pointers, 0)
ACCUMULATE(slow_in_a_device_variable, table[i])

typedef struct { float x, y, z, w; } Quad;

#define ADD_PARTS(name)                                                                                    \
  void name(float *sums, const Quad *quads) {                                                              \
    _Pragma("omp target teams distribute parallel for map(to: quads[0:N]) map(from: sums[0:N])")           \
    for (int i = 0; i < N; i++)                                                                            \
      sums[i] = quads[i].x + quads[i].y + quads[i].z + quads[i].w;                                         \
  }

ADD_PARTS(fast_aligned)
ADD_PARTS(slow_misaligned)

void fill_with_ones(int *numbers) {
  for (int i = 0; i < N; i++)
    numbers[i] = 1;
}

int main(void) {
  int ones[N], other[N], total[1] = {0}, device = omp_get_default_device(), host = omp_get_initial_device();
  fill_with_ones(ones);
#pragma omp target data map(to: ones) map(total)
  fast_apart(N, total, ones);
  assert(total[0] == N);

  // The last element has grown to N when it is added to itself.
#pragma omp target data map(ones)
  slow_in_one_mapping(N, &ones[N - 1], ones);
  assert(ones[N - 1] == 2 * N);

  fill_with_ones(ones);
  int *block = omp_target_alloc(sizeof ones, device);
  omp_target_associate_ptr(ones, block, sizeof ones, 0, device);
  omp_target_associate_ptr(other, block, sizeof other, 0, device);
#pragma omp target update to(ones)
  slow_associated(N, &other[N - 1], ones);
#pragma omp target update from(ones)
  assert(ones[N - 1] == 2 * N);

  fill_with_ones(ones);
#pragma omp target update to(ones)
  slow_device_pointers(N, &block[N - 1], block);
  omp_target_memcpy(ones, block, sizeof ones, 0, 0, host, device);
  assert(ones[N - 1] == 2 * N);

  int zeros[N] = {0};
  fill_with_ones(table);
#pragma omp target data map(to: zeros) map(always, tofrom: table)
  slow_in_a_device_variable(N, &table[N - 1], zeros);
  assert(table[N - 1] == 2 * N);

  float *parts = malloc((4 * N + 1) * sizeof *parts), sums[N];
  for (int i = 0; i <= 4 * N; i++)
    parts[i] = i;
  fast_aligned(sums, (Quad *)parts);
  for (int i = 0; i < N; i++)
    assert(sums[i] == 16 * i + 6);
  slow_misaligned(sums, (Quad *)(parts + 1));
  for (int i = 0; i < N; i++)
    assert(sums[i] == 16 * i + 10);
}

// A block that its own code frees is placed like a variable, so the PTX calls no `malloc`.
// DEVICES: sim driver gpu
#include <assert.h>
#include <omp.h>
#include <stdint.h>

static int sum_of_squares(int n, omp_allocator_handle_t allocator) {
  int *squares = omp_alloc(n * sizeof(int), allocator), sum = 0;
  if (squares == 0)
    return -1;
  for (int i = 0; i < n; i++) squares[i] = i * i;
  for (int i = 0; i < n; i++) sum += squares[i];
  omp_free(squares, allocator);
  return sum;
}

static void in_teams(int n) {
  int got[3][3] = {0};
#pragma omp target teams distribute num_teams(3) thread_limit(32) uses_allocators(omp_pteam_mem_alloc) map(got)
  for (int t = 0; t < 3; t++) {
    int *tile = omp_alloc(32 * sizeof(int), omp_pteam_mem_alloc); // PLACED: *tile shared
    int *far = omp_calloc(32, sizeof(int), omp_large_cap_mem_alloc); // PLACED: *far global
    if (!tile || !far)
      continue;
    int *first = omp_alloc(n * sizeof(int), omp_pteam_mem_alloc); // PLACED: *first dynamic
    int *second = omp_aligned_alloc(128, n * sizeof(int), omp_default_mem_alloc);
#pragma omp parallel for
    for (int i = 0; i < 32; i++)
      tile[i] = far[i] + t + i, first[i] = 2 * i, second[i] = 3 * i;
    got[t][0] = tile[31] + first[31];
    omp_free(first, omp_pteam_mem_alloc);
    int later[n];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      later[i] = -1;
    got[t][1] = second[31] + later[0], got[t][2] = (uintptr_t)second % 128;
    omp_free(tile, omp_null_allocator), omp_free(second, omp_default_mem_alloc), omp_free(far, omp_null_allocator);
  }
  for (int t = 0; t < 3; t++)
    assert(got[t][0] == 93 + t && got[t][1] == 92 && got[t][2] == 0);
}

static void in_threads(void) {
  int got[40];
#pragma omp target teams distribute parallel for num_teams(2) map(from: got)
  for (int i = 0; i < 40; i++)
    got[i] = sum_of_squares(i, omp_thread_mem_alloc);
  assert(got[0] == -1 && got[1] == 0 && got[4] == 14 && got[39] == 19019);
}

static void with_traits(long vast) {
  const omp_alloctrait_t traits[] = {{omp_atk_alignment, 512}, {omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t pool = omp_null_allocator;
  int is_right = 0;
#pragma omp target uses_allocators(traits(traits): pool) map(is_right)
  {
    char *kept = omp_alloc(600, pool), *refused = omp_alloc(600, pool);
    void *absurd = omp_alloc(vast, pool), *wrapped = omp_calloc(vast, vast, omp_default_mem_alloc);
    assert(kept);
#pragma omp parallel for
    for (int i = 0; i < 600; i++) kept[i] = i % 7;
    is_right = (uintptr_t)kept % 512 == 0 && kept[599] == 4 && !refused && !absurd && !wrapped;
    omp_free(kept, pool), omp_free(refused, pool), omp_free(absurd, pool), omp_free(wrapped, pool);
    is_right &= sum_of_squares(250, pool) == 5177125 && sum_of_squares(251, pool) == -1;

    omp_alloctrait_t small[] = {{omp_atk_pool_size, 16}, {omp_atk_fallback, omp_atv_allocator_fb}, {omp_atk_fb_data, pool}};
    omp_allocator_handle_t first = omp_init_allocator(omp_low_lat_mem_space, 3, small);
    void *passed_on = omp_alloc(100, first);
    is_right &= passed_on && (uintptr_t)passed_on % 512 == 0 && sum_of_squares(250, first) == -1;
    omp_free(passed_on, first);
    omp_destroy_allocator(first);
  }
  assert(is_right && pool == omp_null_allocator);
}

int main(int argc, char **argv) {
  in_teams(31 + argc);
  in_threads();
  with_traits((long)argc << 40);
}

// The `allocate` directive and clause obey an allocator's traits, on the host and the device.
#include <assert.h>
#include <omp.h>
#include <stdint.h>

#define IS_ALIGNED(object, bytes) ((uintptr_t)&(object) % (bytes) == 0)

// The pool has room for one call at a time, so every way out must give the memory back.
static int leaves_early(int n, omp_allocator_handle_t pool) {
  for (int round = 0;; round++) {
    int seed = 5, row[n];
#pragma omp allocate(seed, row) allocator(pool)
    if (round < 3)
      continue;
    for (int i = 0; i < n; i++) row[i] = seed + i;
    int last = 0;
#pragma omp parallel num_threads(2) firstprivate(row) reduction(max: last)
    last = row[n - 1];
    return IS_ALIGNED(seed, 256) && IS_ALIGNED(row, 256) ? last : -1;
  }
}

static int in_clauses(omp_allocator_handle_t *allocators) {
  int own, first = 7, last = 0, sum = 0, counts[2] = {0}, *cells = counts, wrong = 0;
#pragma omp parallel for num_threads(4) private(own) firstprivate(first) lastprivate(last) reduction(+: sum, wrong, cells[0:2]) \
    allocate(allocators[0]: own, first, sum, cells) allocate(allocator(*allocators), align(1024): last)
  for (int i = 0; i < 10; i++) {
    own = first + i, last = own, sum += own, cells[i % 2]++;
    wrong += !IS_ALIGNED(own, 256) + !IS_ALIGNED(first, 256) + !IS_ALIGNED(last, 1024) + !IS_ALIGNED(*cells, 256);
  }
#pragma omp task firstprivate(first) shared(wrong) allocate(allocators[0]: first)
  wrong += first != 7 || !IS_ALIGNED(first, 256);
#pragma omp taskwait
  return !wrong && last == 16 && sum == 115 && counts[0] == 5 && counts[1] == 5;
}

int main(int argc, char **argv) {
  const omp_alloctrait_t aligned[] = {{omp_atk_alignment, 256}};
  const omp_alloctrait_t limited[] = {{omp_atk_alignment, 256}, {omp_atk_pool_size, 1500}, {omp_atk_fallback, omp_atv_abort_fb}};
  omp_allocator_handle_t wide = omp_init_allocator(omp_default_mem_space, 1, aligned);
  omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, limited);
  int n = 199 + argc, is_right = 0, got[4];
  assert(leaves_early(n, pool) == 204 && leaves_early(n, pool) == 204 && in_clauses(&wide));

#pragma omp target uses_allocators(wide(aligned), pool(limited)) map(is_right) firstprivate(n) allocate(wide: n)
  is_right = leaves_early(n, pool) == 204 && leaves_early(n, pool) == 204 && in_clauses(&wide) && IS_ALIGNED(n, 256);
  assert(is_right);

  int tile[32];
#pragma omp target teams distribute num_teams(2) uses_allocators(memspace(omp_low_lat_mem_space), traits(aligned): wide) \
    private(tile) allocate(wide: tile) map(from: got)
  for (int t = 0; t < 4; t++) {
#pragma omp parallel for
    for (int i = 0; i < 32; i++) tile[i] = t * i;
    got[t] = IS_ALIGNED(tile, 256) ? tile[31] : -1;
  }
  assert(got[0] == 0 && got[3] == 93);

  omp_set_default_allocator(wide);
  {
    char by_default;
#pragma omp allocate(by_default)
    assert(IS_ALIGNED(by_default, 256));
  }
  omp_set_default_allocator(omp_default_mem_alloc);
  omp_destroy_allocator(wide), omp_destroy_allocator(pool);
}

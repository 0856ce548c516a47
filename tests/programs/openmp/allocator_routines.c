// DEVICE-MALLOC: a block that is resized lies on the heap
#include <assert.h>
#include <omp.h>
#include <stdint.h>

int of_team;
#pragma omp groupprivate(of_team)

static int allocates(void) {
  int *zeros = omp_aligned_calloc(256, 10, sizeof *zeros, omp_default_mem_alloc);
  char *text = omp_alloc(2, omp_low_lat_mem_alloc);
  text[0] = 'a', text[1] = 'b';
  text = omp_realloc(text, 100, omp_default_mem_alloc, omp_low_lat_mem_alloc);
  text[99] = 'c';
  int is_right = (uintptr_t)zeros % 256 == 0 && zeros[9] == 0 && text[1] == 'b' && !omp_alloc(0, omp_default_mem_alloc);
  omp_free(zeros, omp_default_mem_alloc), omp_free(text, omp_null_allocator), omp_free(0, omp_null_allocator);
  return is_right;
}

static int obeys_traits(void) {
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 64}, {omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
  void *first = omp_alloc(600, pool), *too_many = omp_alloc(600, pool);
  int is_right = first && (uintptr_t)first % 64 == 0 && !too_many;
  omp_free(first, pool);
  void *second = omp_alloc(600, pool);
  omp_free(second, pool), omp_destroy_allocator(pool);
  return is_right && second;
}

int main(void) {
  int is_right = 0, sum = 0, teams = 0, own, at = 0;
#pragma omp target map(is_right)
  {
    char aligned[3];
#pragma omp allocate(aligned) align(128)
    is_right = allocates() && obeys_traits() && (uintptr_t)aligned % 128 == 0;
  }
#pragma omp target teams num_teams(2:4) reduction(+: sum, teams) private(own) allocate(allocator(omp_low_lat_mem_alloc): own)
  of_team = omp_get_team_num(), sum += of_team, teams++;
#pragma omp simd linear(at: step(2))
  for (int i = 0; i < 5; i++)
    at += 2;
  assert(is_right && allocates() && teams == 4 && sum == 6 && at == 10);
}

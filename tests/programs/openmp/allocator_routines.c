// DEVICE-MALLOC: the routines draw on the heap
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

int main(void) {
  int is_right = 0, sum = 0, teams = 0, own, at = 0;
#pragma omp target map(is_right)
  {
    char aligned[3];
#pragma omp allocate(aligned) align(128)
    is_right = allocates() && (uintptr_t)aligned % 128 == 0;
  }
#pragma omp target teams num_teams(2:4) reduction(+: sum, teams) private(own) allocate(allocator(omp_low_lat_mem_alloc): own)
  of_team = omp_get_team_num(), sum += of_team, teams++;
#pragma omp simd linear(at: step(2))
  for (int i = 0; i < 5; i++)
    at += 2;
  assert(is_right && allocates() && teams == 4 && sum == 6 && at == 10);
}

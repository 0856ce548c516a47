// Allocators also pin a static variable, and a target region's firstprivate copy.
#include <omp.h>

int main(void) {
  int got[4], table[40] = {[39] = 7}; // PLACED: table shared
#pragma omp target teams distribute map(from: got)
  for (int t = 0; t < 4; t++) {
    static int tile[64]; // PLACED: tile shared
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
      tile[i] = i + t;
    got[t] = tile[63];
  }
#pragma omp target map(got) firstprivate(table) uses_allocators(omp_pteam_mem_alloc) allocate(omp_pteam_mem_alloc: table)
#pragma omp parallel for
  for (int t = 0; t < 4; t++)
    got[t] += table[39];
  return got[0] != 70 || got[3] != 73;
}

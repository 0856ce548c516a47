#include <omp.h>
void f(int n, double x, omp_allocator_handle_t pool, omp_alloctrait_t *given) {
  const omp_alloctrait_t traits[] = {{omp_atk_alignment, 64}};
  static int lasting;
  int early;
  omp_allocator_handle_t late = pool, changed;
  int middle;
  changed = pool;
#pragma omp allocate(lasting) allocator(pool) // ERROR: needs a predefined allocator
#pragma omp allocate(n) allocator(pool) // ERROR: is a parameter
#pragma omp allocate(early) allocator(late) // ERROR: only after `early` is declared
#pragma omp allocate(middle) allocator(changed) // ERROR: only after `middle` is declared
#pragma omp parallel private(n) allocate(x: n) // ERROR: an allocator
  ;
#pragma omp parallel private(n) allocate(77: n) // ERROR: 77 is not the handle
  ;
#pragma omp parallel private(n) allocate(align(3): n) // ERROR: a power of 2
  ;
#pragma omp target private(n) allocate(pool: n) // ERROR: the device does not have this allocator
  ;
#pragma omp target uses_allocators(pool(traits)) map(pool) // ERROR: private to the region
  ;
#pragma omp target uses_allocators(pool(given)) // ERROR: must be an array of `omp_alloctrait_t`
  ;
#pragma omp target uses_allocators(n(traits)) // ERROR: `n` is not a variable that can hold
  ;
#pragma omp target uses_allocators(traits(traits): omp_pteam_mem_alloc) // ERROR: is predefined
  ;
}

void g(omp_allocator_handle_t pool) {
  goto inside; // ERROR: which has an allocator
  int own;
#pragma omp allocate(own) allocator(pool)
inside:;
}

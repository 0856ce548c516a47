// A thread's memory cannot hold what several threads use.
#include <omp.h>

int main(void) {
#pragma omp target
  {
    int count = 0;
#pragma omp allocate(count) allocator(omp_thread_mem_alloc) // ERROR: `count` is shared by several threads
#pragma omp parallel
    count = 1;
  }
}

// The first thread leaves with the lock, and the rest wait for ever. Fix: omp_unset_lock(&gate).
#include <omp.h>
int main(void) {
  int count = 0;
#pragma omp target map(tofrom: count)
  {
    omp_lock_t gate;
    omp_init_lock(&gate);
#pragma omp parallel num_threads(8)
    {
      omp_set_lock(&gate); // FINDS: deadlock
      count++;
#ifdef FIXED
      omp_unset_lock(&gate);
#endif
    }
  }
  return count != 8;
}

// Each of two threads holds the lock that the other wants.
#include <omp.h>
int main(void) {
#pragma omp target
  {
    omp_lock_t locks[2];
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
    {
      int me = omp_get_thread_num();
      omp_set_lock(&locks[me]); // FINDS: deadlock
#pragma omp barrier
      omp_set_lock(&locks[1 - me]); // FINDS: deadlock
    }
  }
}

// One thread waits for a flag that the other sets only after a barrier.
#include <omp.h>
int main(void) {
  int flag = 0;
#pragma omp target parallel num_threads(2) map(flag)
  {
    for (int ready = omp_get_thread_num(); !ready;) { // FINDS: deadlock
#pragma omp atomic read
      ready = flag;
    }
#pragma omp barrier // FINDS: deadlock
#pragma omp atomic write
    flag = 1;
  }
}

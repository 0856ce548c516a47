#include <pthread.h>
int before, inside, in_thread;

static void *defer(void *unused) {
#pragma omp target nowait map(from: in_thread)
  in_thread = 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, defer, 0);
  pthread_join(thread, 0);
  int sum = in_thread;

#pragma omp target nowait map(from: before)
  before = 1;
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp masked
#pragma omp target nowait map(from: inside)
    inside = 1;
  }
  sum += inside;
  sum += before; // FINDS: stale-read
#pragma omp taskwait
  return sum != 3;
}

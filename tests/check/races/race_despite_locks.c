// The simulator passes each lock from thread 0 upwards, which must hide nothing.
#include <omp.h>
static int data, count, seen;

static void different_names(void) {
#pragma omp target parallel num_threads(2) map(count)
  if (omp_get_thread_num() == 0) {
#pragma omp critical(one)
    count++; // FINDS: data-race
  } else {
#pragma omp critical(other)
    count--; // FINDS: data-race
  }
}

static void atomic_is_not_critical(void) {
#pragma omp target parallel num_threads(2) map(count)
  if (omp_get_thread_num() == 0) {
#pragma omp critical
    count++; // FINDS: data-race
  } else {
#pragma omp atomic
    count--; // FINDS: data-race
  }
}

static void test_outside(void) {
#pragma omp target parallel for map(data)
  for (int i = 0; i < 64; i++)
    if (i > data) { // FINDS: data-race
#pragma omp critical
      data = i; // FINDS: data-race
    }
}

static void private_lock(void) {
#pragma omp target parallel num_threads(4) map(count)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    count++; // FINDS: data-race
    omp_unset_lock(&lock);
  }
}

static void cleared_without_a_barrier(void) {
#pragma omp target parallel num_threads(64) map(count)
  {
#pragma omp masked
    count = 0; // FINDS: data-race
#pragma omp critical
    count++; // FINDS: data-race
  }
}

static void read_without_a_barrier(void) {
#pragma omp target parallel num_threads(64) map(count, seen)
  {
#pragma omp critical
    count++; // FINDS: data-race
    if (omp_get_thread_num() == 63)
      seen = count; // FINDS: data-race
  }
}

static void lock_passes_by_chance(void) {
#pragma omp target parallel num_threads(64) map(data, count, seen)
  {
    if (omp_get_thread_num() == 0)
      data = 1; // FINDS: data-race
#pragma omp critical
    count += 2;
    if (omp_get_thread_num() == 63)
      seen = data; // FINDS: data-race
  }
}

int main(void) {
  different_names();
  atomic_is_not_critical();
  test_outside();
  private_lock();
  cleared_without_a_barrier();
  read_without_a_barrier();
  lock_passes_by_chance();
}

// An atomic protects its own variable, and orders others only between a release and an acquire.
#include <omp.h>
static int data, flag, seen, slots[4];

static void relaxed_flag(void) {
  flag = 0;
#pragma omp target parallel num_threads(2) map(data, flag, seen)
  if (omp_get_thread_num() == 0) {
    data = 1; // FINDS: data-race
#pragma omp atomic write
    flag = 1;
  } else {
    for (int ready = 0; !ready;) {
#pragma omp atomic read
      ready = flag;
    }
    seen = data; // FINDS: data-race
  }
}

static void released_too_soon(void) {
  flag = 0;
#pragma omp target teams num_teams(2) map(data, flag, seen)
  if (omp_get_team_num() == 0) {
#pragma omp parallel num_threads(1)
    {
#pragma omp atomic write release
      flag = 1;
      data = 1; // FINDS: data-race
    }
  } else {
#pragma omp parallel num_threads(1)
    {
      for (int ready = 0; !ready;) {
#pragma omp atomic read acquire
        ready = flag;
      }
      seen = data; // FINDS: data-race
    }
  }
}

static void plain_read_of_a_counter(void) {
  flag = 0;
#pragma omp target parallel num_threads(2) map(flag, slots)
  {
#pragma omp atomic
    flag++; // FINDS: data-race
    slots[omp_get_thread_num()] = flag; // FINDS: data-race
  }
}

// Thread 0 speaks for threads that it has not waited for.
static void last_team_without_a_barrier(void) {
  int partial[2][32] = {0};
  flag = 0;
#pragma omp target teams num_teams(2) map(partial, flag, seen)
#pragma omp parallel num_threads(32)
  {
    int team = omp_get_team_num(), done = 0;
    partial[team][omp_get_thread_num()] = 1; // FINDS: data-race
    if (omp_get_thread_num() == 0) {
#pragma omp atomic capture acq_rel
      done = ++flag;
    }
    if (done == 2)
      seen = partial[1 - team][5]; // FINDS: data-race
  }
}

int main(void) {
  relaxed_flag();
  released_too_soon();
  plain_read_of_a_counter();
  last_team_without_a_barrier();
}

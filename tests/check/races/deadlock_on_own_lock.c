// The thread enters a critical section that it is already in.
#pragma omp declare target
static void add(int *count) {
#pragma omp critical // FINDS: deadlock
  ++*count;
}
#pragma omp end declare target

int main(void) {
  int count = 0;
#pragma omp target parallel num_threads(1) map(count)
#pragma omp critical // FINDS: deadlock
  add(&count);
}

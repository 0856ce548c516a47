// The device's copy starts with the initialiser, whatever the host does before the first kernel.
#pragma omp declare target
int factor = 1;
#pragma omp end declare target
int main(void) {
  int seen = 0;
  factor = 3;
#pragma omp target map(from: seen)
  seen = factor; // FINDS: stale-read
  return seen != 3;
}

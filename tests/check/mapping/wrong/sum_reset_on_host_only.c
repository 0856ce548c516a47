// The host stores the value that its copy had all along, so only the store itself tells.
int main(void) {
  int sum[1] = {0};
#pragma omp target data map(tofrom: sum)
  for (int step = 0; step < 2; step++) {
    sum[0] = 0;
#pragma omp target
    sum[0] += 5; // FINDS: stale-read
  }
  return sum[0] != 5;
}

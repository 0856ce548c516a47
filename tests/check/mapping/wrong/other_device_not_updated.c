// ENV: FERRY_SIM_DEVICES=2
int main(void) {
  int v[4] = {0}, seen = 0;
#pragma omp target data map(to: v) device(1)
  {
#pragma omp target map(tofrom: v) device(0)
    v[0] = 1;
#pragma omp target map(from: seen) device(1)
    seen = v[0]; // FINDS: stale-read
  }
  return seen != 1;
}

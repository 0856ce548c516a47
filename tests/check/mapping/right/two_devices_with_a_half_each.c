// Each device has the whole array, and gets the other's edge through the host.
// ENV: FERRY_SIM_DEVICES=2
int main(void) {
  int v[16] = {0};
#pragma omp target data map(to: v) device(0)
#pragma omp target data map(to: v) device(1)
  for (int step = 0; step < 3; step++) {
#pragma omp target device(0)
    v[7] = v[8] + 1;
#pragma omp target device(1)
    v[8] = v[7] + 1;
#pragma omp target update from(v[0:8]) device(0)
#pragma omp target update from(v[8:8]) device(1)
#pragma omp target update to(v[8:1]) device(0)
#pragma omp target update to(v[7:1]) device(1)
  }
  return v[7] != 3 || v[8] != 3;
}

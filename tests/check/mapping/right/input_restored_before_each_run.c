int main(void) {
  int v[4] = {1, 2, 3, 4}, sum = 0;
#pragma omp target data map(alloc: v)
  for (int run = 0; run < 3; run++) {
#pragma omp target update to(v)
#pragma omp target map(tofrom: sum)
    sum += ++v[0];
  }
  for (int run = 0; run < 3; run++) {
    static int input[4] = {1};
#pragma omp target map(to: input) map(tofrom: sum)
    sum += ++input[0];
  }
  return sum != 12;
}

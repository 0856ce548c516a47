// The halves meet inside a word.
int main(void) {
  static char v[4002];
  int sum = 0;
#pragma omp target data map(to: v)
  for (int step = 1; step < 4; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 2001; i++)
      v[i] += 1;
    for (int i = 2001; i < 4002; i++)
      v[i] += 2;
#pragma omp target update from(v[2000:1])
#pragma omp target update to(v[2001:1])
#pragma omp target map(tofrom: sum)
    sum += v[2000] + v[2001];
    sum -= v[2000] + v[2001];
  }
  return sum;
}

int main(void) {
  int v[2] = {1, 2}, sum = 0;
#pragma omp target data map(to: v)
  {
    v[1] = 9;
#pragma omp target map(tofrom: sum)
    sum += v[0];
    v[1] = 2;
#pragma omp target map(tofrom: sum)
    sum += v[1];
  }
  return sum != 3;
}

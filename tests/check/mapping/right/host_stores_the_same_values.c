int main(void) {
  int v[4] = {1, 2, 3, 4}, sum = 0;
#pragma omp target data map(to: v)
  {
    v[0] = 1;
    v[1] = 9, v[1] = 2;
#pragma omp target map(tofrom: sum)
    sum = v[0] + v[1], v[3] = 4;
    sum += v[3];
  }
  return sum != 7;
}

// An update of the whole array would undo the first region's work.
// SAYS: target update to(v[0])
int main(void) {
  int v[8] = {0}, sum = 0;
#pragma omp target data map(tofrom: v)
  {
#pragma omp target
    v[5] = 5;
    v[0] = 100;
#pragma omp target map(tofrom: sum)
    sum = v[0] + v[5]; // FINDS: stale-read
  }
  return sum != 105;
}

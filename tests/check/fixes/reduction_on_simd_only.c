// SAYS: add `reduction(+: sum)` at line 4
int main(void) {
  int sum = 0;
#pragma omp target parallel for map(tofrom: sum)
  for (int i = 0; i < 8; i++) {
#pragma omp simd reduction(+: sum) // FINDS: data-race
    for (int j = 0; j < 40; j++)
      sum += j;
  }
  return sum != 8 * 780;
}

// SAYS: add `reduction(+: sum)` at lines 4 and 6
int main(void) {
  int sum = 0;
#pragma omp target teams distribute map(tofrom: sum)
  for (int i = 0; i < 8; i++) {
#pragma omp parallel for shared(sum)
    for (int j = 0; j < 40; j++)
      sum = sum + j; // FINDS: data-race
  }
  return sum != 8 * 780;
}

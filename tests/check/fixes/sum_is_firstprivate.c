// SAYS: add `reduction(+: sum)` at line 4
int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++)
    sum += i; // FINDS: lost-write // FINDS: data-race
  return sum != 4950;
}

// A reduction goes through warp shuffles, inlined.
// PTX: shfl\.sync
// NO-PTX: \bcall\b
int main(void) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 1; i <= 1000; i++)
    sum += i;
  return sum != 500500;
}

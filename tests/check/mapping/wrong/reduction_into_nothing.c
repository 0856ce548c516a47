// A reduction adds to the original, so `from` is not enough.
int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for map(from: sum) reduction(+: sum) // FINDS: uninitialized-read
  for (int i = 0; i < 100; i++)
    sum += i;
  return sum != 4950;
}

// SAYS: add `map(to: in)` at line 6
static double in[100000];
int main(void) {
  double sum = 0;
  in[5] = 2;
#pragma omp target teams distribute parallel for reduction(+: sum) // FINDS: redundant-transfer
  for (int i = 0; i < 100000; i++)
    sum += in[i];
  return sum != 2;
}

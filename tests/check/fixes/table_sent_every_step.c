// SAYS: put `#pragma omp target data map(to: table)` before the loop at line 5
static int table[8192] = {1};
int main(void) {
  int sum = 0;
  for (int step = 0; step < 20; step++) {
#pragma omp target map(to: table) map(tofrom: sum) // FINDS: redundant-transfer
    sum += table[0];
  }
  return sum != 20;
}

// SAYS: add `map(table)` at line 9
int table[4] = {1, 2};
#pragma omp declare target link(table)
int second(void) { return table[1]; } // FINDS: unmapped-access
#pragma omp declare target(second)

int main(void) {
  int result;
#pragma omp target map(from: result)
  result = second();
  return result != 2;
}

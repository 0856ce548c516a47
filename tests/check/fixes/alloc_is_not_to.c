// SAYS: write `map(to: in[0:n])` at line 7
#include <stdlib.h>
int main(void) {
  int n = 32, sum = 0, *in = calloc(n, sizeof *in), *spare = calloc(n, sizeof *spare);
  in[5] = 9;

#pragma omp target enter data map(alloc: spare[0:n], in[0:n])
#pragma omp target map(tofrom: sum)
  for (int i = 0; i < n; i++)
    sum += in[i]; // FINDS: uninitialized-read
  return sum != 9;
}

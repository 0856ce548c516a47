// SAYS: add `map(to: data[0:n])` at line 7
#include <stdlib.h>
static int first(const int *v) { return v[0]; } // FINDS: unmapped-access
int main(int count, char **words) {
  int n = 10 * count, seen, *data = malloc(n * sizeof(int));
  data[0] = 3;
#pragma omp target map(from: seen)
  seen = first(data);
  return seen != 3;
}

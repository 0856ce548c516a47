// The second number is a length, not an end.
#include <stdlib.h>
int main(void) {
  int count = 100, *v = calloc(count, sizeof *v);
#pragma omp target enter data map(to: v[50:count]) // FINDS: out-of-bounds
  return 0;
}

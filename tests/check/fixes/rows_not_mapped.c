// SAYS: map what each such pointer points to
#include <stdlib.h>
int main(void) {
  int sum = 0, *rows[4];
  for (int i = 0; i < 4; i++)
    rows[i] = calloc(4, sizeof(int));
#pragma omp target enter data map(to: rows)
#ifdef FIXED
  for (int i = 0; i < 4; i++) {
#pragma omp target enter data map(to: rows[i][0:4])
  }
#endif
#pragma omp target map(tofrom: sum)
  for (int i = 0; i < 4; i++)
    sum += rows[i][i]; // FINDS: unmapped-access
  return sum;
}

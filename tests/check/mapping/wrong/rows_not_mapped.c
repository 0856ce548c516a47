// Mapping an array of pointers maps none of the rows.
#include <stdlib.h>
int main(void) {
  double *rows[4];
  for (int i = 0; i < 4; i++)
    rows[i] = calloc(8, sizeof(double));
#pragma omp target teams distribute parallel for map(to: rows)
  for (int i = 0; i < 4; i++)
    rows[i][0] = i; // FINDS: unmapped-access
}

// SAYS: bring back an index
#include <stddef.h>

int main(void) {
  int v[8] = {0, 0, 7}, sum = 0, *found = NULL, *best = v, *walker = v, *row, *old = v, *new = v + 4;
#pragma omp target map(to: v)
  for (int i = 0; i < 8; i++)
    if (!found && v[i] == 7)
      found = &v[i]; // FINDS: lost-write
#pragma omp target map(to: v)
  best = &v[2]; // FINDS: lost-write
  sum = (found != NULL) + *best;

  // A region may walk along its own copy, use one as scratch, or swap two.
  for (int round = 0; round < 2; round++) {
#pragma omp target map(v, sum)
    {
      while (*walker != 7)
        walker++;
      row = old, old = new, new = row;
      sum += *walker + *row;
    }
  }
  // It may also set its scratch through the address.
#pragma omp target map(v)
  {
    int **place = &row;
    *place = v;
    row[0] = 0;
  }
  return sum + *walker + *old + *new != 14;
}

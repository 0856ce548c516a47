// The host changes or looks at the array between steps, and small things may move as they like.
#include <stdio.h>
static int field[4096], small[16];
int main(void) {
  for (int step = 0; step < 10; step++) {
#pragma omp target teams distribute parallel for map(tofrom: field, small)
    for (int i = 0; i < 4096; i++)
      field[i] += small[i % 16] + 1;
    field[step] = 0;
  }
  return field[100] != 10;
}

#include <stdlib.h>
int main(void) {
  int *scratch = calloc(256, sizeof(int)), sum = 0;
#pragma omp target map(to: scratch[0:256]) map(tofrom: sum)
  for (int i = 0; i < 256; i++) {
    scratch[i] = i;
    sum += scratch[i];
  }
  // The host has its own use for it.
  for (int i = 0; i < 256; i++)
    scratch[i] = 0;
  return sum != 255 * 128 || scratch[9];
}

#include <stdio.h>
int main(void) {
  int pair[2] = {7, 7}, scalar = 0;
#pragma omp target map(to: pair)
  pair[0] = pair[1] = scalar = 1;
  sscanf("7 7 0", "%d %d %d", pair, pair + 1, &scalar);
  return pair[0] + pair[1] + scalar != 14;
}

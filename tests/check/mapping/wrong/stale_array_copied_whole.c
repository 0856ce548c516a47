#include <string.h>
int main(void) {
  int out[16] = {0}, copy[16];
#pragma omp target map(to: out)
  for (int i = 0; i < 16; i++)
    out[i] = i;
  memcpy(copy, out, sizeof out); // FINDS: stale-read
}

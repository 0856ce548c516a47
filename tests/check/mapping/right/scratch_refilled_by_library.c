// Most bytes get the values that they had, and no probe sees it.
#include <stdio.h>
int main(void) {
  char source[64] = {[63] = 9}, buffer[64] = {0};
#pragma omp target map(to: buffer)
  for (int i = 0; i < 64; i++)
    buffer[i] = 1;
  FILE *file = fmemopen(source, 64, "r");
  return fread(buffer, 1, 64, file) != 64 || buffer[0] || buffer[63] != 9;
}

// The library writes the very bytes that the host had, so no value tells of it.
#include <stdio.h>
int main(void) {
  char source[64] = "input", buffer[64];
  FILE *file = fmemopen(source, 64, "r");
  int wrong = 0;
  for (int run = 0; run < 2; run++) {
    rewind(file);
    wrong += fread(buffer, 1, 64, file) != 64 || buffer[0] != 'i';
#pragma omp target map(to: buffer)
    buffer[0] = 'I';
  }
  return wrong;
}

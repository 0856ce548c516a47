#include <stdio.h>
int main(void) {
  int out[8];
#pragma omp target data map(from: out)
  {}
  fwrite(out, sizeof out, 1, tmpfile()); // FINDS: uninitialized-read
}

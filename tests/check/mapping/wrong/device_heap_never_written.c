#include <stdlib.h>
int main(void) {
  int seen = 0;
#pragma omp target map(from: seen)
  {
    int *block = malloc(16);
    block[0] = 1;
    seen = block[1]; // FINDS: uninitialized-read
    free(block);
  }
}

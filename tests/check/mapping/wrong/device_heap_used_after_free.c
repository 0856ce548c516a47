#include <stdlib.h>
int main(void) {
  int seen = 0;
#pragma omp target map(from: seen)
  {
    int *block = malloc(16);
    block[0] = 1;
    free(block);
    seen = block[0]; // FINDS: unmapped-access
  }
}

#include <stdlib.h>
int main(void) {
  int count = 4;
#pragma omp target
  {
    int *block = malloc(count * sizeof(int));
    block[count] = 1; // FINDS: out-of-bounds
    free(block);
  }
}

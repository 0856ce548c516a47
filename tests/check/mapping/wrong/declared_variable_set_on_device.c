// Such a variable is always present, so `from` copies nothing.
#include <stdio.h>
#pragma omp declare target
int result;
#pragma omp end declare target
int main(void) {
#pragma omp target map(from: result)
  result = 3;
  printf("%d\n", result); // FINDS: stale-read
}

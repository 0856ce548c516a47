// The data region copies back its own copy, which the kernel never touched.
#include <stdio.h>
int main(void) {
  int found = 0;
#pragma omp target data map(tofrom: found)
  {
#pragma omp target
    found = 1; // FINDS: lost-write
  }
  printf("%d\n", found);
}

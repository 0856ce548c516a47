// malloc with only <omp.h>, which in LLVM includes <stdlib.h>; course material relies on that.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int *v = malloc(sizeof *v); // WARNING: only clang
#pragma omp target map(from: v[:1])
  *v = 2;
  printf("%d\n", *v); // PRINTS: 2
}

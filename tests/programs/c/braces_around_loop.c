// Braces stand between a loop directive and its loop. clang accepts them, and test suites rely on that.
#include <stdio.h>
int main(void) {
  int v[32];
#pragma omp target teams distribute parallel for map(from: v)
  { // WARNING: no braces between
    for (int i = 0; i < 32; i++) v[i] = i;
  }
  printf("%d\n", v[31]); // PRINTS: 31
}

#include "shapes.h"

// main.c has a function of this name, with a kernel on this same line.
static int run(int n) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 1; i <= n; i++)
    sum += square(i);
  return sum;
}

int sum_of_squares(int n) { return run(n); }

#include <stdio.h>

struct point {
  int id;
  double x;
};

int main(void) {
  int a[100] = {1, 2, 3, -4};
  float out[2] = {7, 7};
  struct point p = {5, 0.5};
#pragma omp target data map(to: a, p) map(from: out)
  {
    a[1] = 20;
#pragma omp target
    {
      out[0] = a[1] + p.x;
      out[1] = 1;
    }
#pragma omp target update to(a[0:2])
#pragma omp target
    a[70] = 9;
  }
  printf("%g\n", out[0]);
}

// The smallest useful offload: one loop, shared among all threads of all teams.
//
// PRINTS: y[0] = 1, y[99999] = 199999
#include <stdio.h>

enum { N = 100000 };
static float x[N], y[N];

int main(void) {
  float a = 2;
  for (int i = 0; i < N; i++)
    x[i] = i, y[i] = 1;

#pragma omp target teams distribute parallel for map(to: x) map(tofrom: y)
  for (int i = 0; i < N; i++)
    y[i] = a * x[i] + y[i];

  printf("y[0] = %.0f, y[%d] = %.0f\n", y[0], N - 1, y[N - 1]);
}

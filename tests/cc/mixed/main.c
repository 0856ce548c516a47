#include <omp.h>
#include <stdio.h>

void twice(int n, double *v);

int main(void) {
  double v[] = {1, 2};
  twice(2, v);
  printf("%d %g\n", omp_get_num_devices(), v[1]);
}

#include <stdio.h>
int main(void) {
  int a[1] = {0}, b[1] = {0};
#pragma omp target nowait depend(out: a)
  a[0] = 1;
#pragma omp target nowait depend(out: b)
  b[0] = 2;
#pragma omp taskwait depend(in: a)
  printf("%d\n", a[0]);
  printf("%d\n", b[0]); // FINDS: stale-read
#pragma omp taskwait
}

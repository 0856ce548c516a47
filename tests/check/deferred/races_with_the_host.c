#include <stdlib.h>
#include <string.h>
int main(void) {
  int *v = calloc(1000, sizeof *v), out[2];
#pragma omp target enter data map(to: v[:1000]) nowait
  memset(v + 500, 1, 8); // FINDS: data-race
#pragma omp taskwait
#pragma omp target nowait map(from: out)
  out[0] = out[1] = 1;
  out[1] = 2; // FINDS: data-race
#pragma omp taskwait
#pragma omp target exit data map(from: v[:1000]) nowait
  free(v); // FINDS: data-race
#pragma omp taskwait
}

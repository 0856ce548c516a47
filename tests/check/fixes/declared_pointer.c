// SAYS: map what it points to, with `map(data[0:LENGTH])`
#include <stdlib.h>
int *data;
#pragma omp declare target(data)
static void set(void) { data[1] = 2; } // FINDS: stale-read // FINDS: unmapped-access
int main(void) {
  data = calloc(4, sizeof *data);
#ifdef FIXED
#pragma omp target map(data[0:4])
#else
#pragma omp target
#endif
  set();
  return data[1] != 2;
}

#include <unistd.h>
int main(void) {
  int v[4] = {0};
#pragma omp target map(to: v)
  v[0] = 1;
  _exit(v[0]); // FINDS: stale-read
}

// No probe sees what `sscanf` writes.
#include <stdio.h>
int main(void) {
  int setting[1] = {1}, seen = 0;
#pragma omp target data map(to: setting)
  {
    sscanf("7", "%d", setting);
#pragma omp target map(from: seen)
    seen = setting[0]; // FINDS: stale-read
  }
  return seen != 7;
}

/* Exits 0 if a target region runs on a device. Other compilers' runtimes fall back on the host in silence. */
#include <omp.h>

int main(void) {
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
  return on_host;
}

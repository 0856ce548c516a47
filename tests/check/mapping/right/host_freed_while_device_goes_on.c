// The host's pages are gone, so the checker must not look at them.
#include <omp.h>
#include <stdlib.h>
int main(void) {
  int count = 1 << 18, *v = calloc(count, sizeof *v), last = 0;
  void (*volatile release)(void *) = free;
#pragma omp target enter data map(to: v[0:count])
  int *on_device = omp_get_mapped_ptr(v, 0);
  release(v);
#pragma omp target is_device_ptr(on_device) map(from: last)
  last = ++on_device[count - 1];
  return last != 1;
}

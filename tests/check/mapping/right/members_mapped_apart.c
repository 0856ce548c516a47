#include <stdlib.h>
struct parts { int first; double unused[4]; int *items; char last; };
int main(void) {
  struct parts s = {1, {0}, calloc(4, sizeof(int)), 2};
#pragma omp target map(to: s.first, s.last) map(from: s.items[0:1])
  s.items[0] = s.first + s.last;
  return s.items[0] != 3 || s.unused[1] != 0;
}

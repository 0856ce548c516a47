// A static outside a region is mapped even if one macro holds both, and a constant table holds the device's addresses.
#include <assert.h>
#define FILL(type) \
  do { \
    static type cells[4]; \
    _Pragma("omp target map(cells)") for (int i = 0; i < 4; i++) { \
      static const int one = 1; \
      cells[i] = i * one; \
    } \
    assert(cells[3] == 3); \
  } while (0)

static int twice(int x) { return 2 * x; }
static int (*const steps[])(int) = {twice};
static const char *const words[] = {"a", "b"};

int main(int argc, char **argv) {
  FILL(int);
  int got;
#pragma omp target map(from: got)
  got = steps[argc - 1](*words[argc]);
  assert(got == 2 * 'b');
}

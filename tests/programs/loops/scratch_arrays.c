// An array from outside a loop does not keep it from being spread, unless an element outlasts an iteration.
#include "compare.h"

#define WITH_SCRATCH(...) OUTER { long t[4] = {7}; for (int j = 0; j < n; j++) { long v = b[i * n + j]; __VA_ARGS__; } }
#define RESULT a[i * n + j] = t[v % 4]

KERNEL(filled) { WITH_SCRATCH(for (int e = 3; e >= 0; e--) t[e] = v * e; RESULT) }
KERNEL(filled_in_steps) { WITH_SCRATCH(t[0] = v, t[1] = t[0] + 1; for (int e = 2; e < 4; e++) t[e] = 5, t[e] *= v; RESULT) }
KERNEL(one_is_left) { WITH_SCRATCH(for (int e = 0; e < 3; e++) t[e] = v; RESULT; t[3] = v) }
KERNEL(gaps_are_left) { WITH_SCRATCH(for (int e = 0; e < 2; e++) t[3 * e] = v; RESULT; t[1] = t[2] = v) }
KERNEL(sometimes_filled) { WITH_SCRATCH(for (int e = 0; e < 4; e++) if ((v + e) % 3) t[e] = v; RESULT) }
KERNEL(read_while_filled) { WITH_SCRATCH(for (int e = 0; e < 4; e++) t[e] = v, t[e] += t[3 - e] % 9; RESULT) }
KERNEL(filled_by_no_iteration) { WITH_SCRATCH(for (unsigned e = -1; e < 3; e++) t[e + 1] = v; RESULT; t[v % 4] = v) }

KERNEL(read_afterwards) {
  OUTER {
    long t[2] = {0};
    for (int j = 0; j < n; j++) t[0] = b[i * n + j], t[1] = j, a[i * n + j] = t[0] * t[1];
    a[i * n] = t[0];
  }
}

int main(void) {
  Kernel *kernels[] = {filled, filled_in_steps, one_is_left, gaps_are_left, sometimes_filled, read_while_filled,
                       filled_by_no_iteration, read_afterwards};
  for (int at = 0; at < 8; at++) compare(kernels[at], ROWS, COLUMNS, 0, -1);
}

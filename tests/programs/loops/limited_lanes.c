// `simd` with `safelen` is spread only where that is proved harmless, and `simd` with a scan gets a team.
#include "compare.h"

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define AT(array, j) array[i * n + j]
#define ROW(first) for (int j = first; j < n; j++)

KERNEL(independent) { TEAMS PRAGMA(omp simd safelen(8)) ROW(0) AT(a, j) += AT(b, j); }
KERNEL(at_a_distance) { TEAMS PRAGMA(omp simd safelen(4)) ROW(4) AT(a, j) += 3 * AT(a, j - 4); }

KERNEL(with_clauses) {
  TEAMS {
    long sum = 1, last = 0, moved = 5;
    PRAGMA(omp simd safelen(8) reduction(+: sum) lastprivate(last) linear(moved: 2))
    ROW(0) sum += last = AT(b, j) + moved, moved += 2;
    a[i] = sum + 7 * last + 11 * moved;
  }
}

#define SCAN(name, outer, input, phases)                                                                     \
  KERNEL(name) {                                                                                             \
    outer {                                                                                                  \
      long sum = i;                                                                                          \
      PRAGMA(omp simd reduction(inscan, +: sum)) ROW(0) { phases(sum += input;, AT(a, j) = sum;) }           \
      AT(b, 0) = sum;                                                                                        \
    }                                                                                                        \
  }
#define INCLUSIVE(input, output) input PRAGMA(omp scan inclusive(sum)) output
#define EXCLUSIVE(input, output) output PRAGMA(omp scan exclusive(sum)) input

SCAN(inclusive, TEAMS, AT(b, j), INCLUSIVE)
SCAN(exclusive, TEAMS, AT(b, j), EXCLUSIVE)
SCAN(under_threads, OUTER, AT(b, j), INCLUSIVE)
SCAN(in_place, OUTER, AT(a, j), INCLUSIVE)

int main(void) {
  Kernel *kernels[] = {independent, at_a_distance, with_clauses, inclusive, exclusive, under_threads, in_place};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    compare(kernels[kernel], ROWS, COLUMNS, 0, -1), compare(kernels[kernel], 2, 600, 0, -1);
}

// A division by an argument of the kernel gives C's result for every sign and size.
#include <assert.h>
#include <limits.h>

enum { COUNT = 12 };

#define CHECK(type, least, most)                                                                             \
  {                                                                                                          \
    type values[COUNT] = {0, 1, 2, 3, 7, 641, -1, -2, -641, (least) + 1, most - 1, most};                    \
    for (int which = 1; which < COUNT; which++) {                                                            \
      type by = values[which], quotients[COUNT], rests[COUNT], *dividends = values;                          \
      _Pragma("omp target teams distribute parallel for map(to: dividends[:COUNT]) map(from: quotients, rests)") \
      for (int i = 0; i < COUNT; i++) quotients[i] = dividends[i] / by, rests[i] = dividends[i] % by;        \
      for (int i = 0; i < COUNT; i++) assert(quotients[i] == values[i] / by && rests[i] == values[i] % by);  \
    }                                                                                                        \
  }

static void neighbours(int n) {
  int next[40], previous[40], far[40];
#pragma omp target teams distribute parallel for map(from: next[:n], previous[:n], far[:n])
  for (int i = 0; i < n; i++) next[i] = (i + 1) % n, previous[i] = (i - 1 + n) % n, far[i] = (i + 5) % n + (i - 2) % n;
  for (int i = 0; i < n; i++)
    assert(next[i] == (i + 1) % n && previous[i] == (i - 1 + n) % n && far[i] == (i + 5) % n + (i - 2) % n);
}

// The same by hand: `ptxas` must not regroup the two products across the shift.
static void own_reciprocal(unsigned by, unsigned short narrow_by) {
  unsigned reciprocal = UINT_MAX / by + 1, rests[40];
  unsigned short narrow_reciprocal = USHRT_MAX / narrow_by + 1, narrow_rests[40];
#pragma omp target teams distribute parallel for map(from: rests, narrow_rests) num_teams(1) thread_limit(8)
  for (unsigned i = 0; i < 40; i++) {
    rests[i] = i - (unsigned)((unsigned long)i * reciprocal >> 32) * by;
    narrow_rests[i] = i - (unsigned short)(i * narrow_reciprocal >> 16) * narrow_by;
  }
  for (unsigned i = 0; i < 40; i++) assert(rests[i] == i % by && narrow_rests[i] == i % narrow_by);
}

static void mixed_sizes(int by, unsigned wide_by) {
  long results[2];
#pragma omp target teams distribute parallel for map(from: results)
  for (int i = 0; i < 2; i++) results[i] = (LONG_MIN + i) / by + (LONG_MAX - i) % wide_by;
  for (int i = 0; i < 2; i++) assert(results[i] == (LONG_MIN + i) / by + (LONG_MAX - i) % wide_by);
}

int main(void) {
  CHECK(int, INT_MIN, INT_MAX)
  CHECK(unsigned, 1u << 31, UINT_MAX)
  CHECK(long, LONG_MIN, LONG_MAX)
  CHECK(unsigned long, 1ul << 63, ULONG_MAX)
  neighbours(1), neighbours(2), neighbours(37);
  own_reciprocal(7, 3);
  mixed_sizes(-3, UINT_MAX), mixed_sizes(INT_MIN, 10);
}

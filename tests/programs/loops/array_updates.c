// However an update of a reduced array is spelt, threads may share the array. What only looks like an update keeps its copies.
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <string.h>

#define PRAGMA(text) _Pragma(#text)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { ROWS = 40, COLUMNS = 24 };

// The device must leave what the same loops leave without a directive. `h[i]` belongs to one iteration of the outer loop.
#define AGREES(type, operator, length, first, ...)                                                          \
  do {                                                                                                      \
    static type h[length], expected[length];                                                                \
    for (int pass = 0; pass < 2; pass++) {                                                                  \
      memcpy(expected, h, sizeof h);                                                                        \
      for (int at = 0; at < length; at++) h[at] = first;                                                    \
      if (pass == 0) NEST(__VA_ARGS__)                                                                      \
      else PRAGMA(omp target teams distribute parallel for num_teams(2) reduction(operator: h)) NEST(__VA_ARGS__) \
    }                                                                                                       \
    for (int at = 0; at < length; at++) assert(h[at] == expected[at] || (isnan(creal(h[at])) && at == 1));  \
  } while (0)
#define NEST(...)                                                  \
  for (int i = 0; i < ROWS; i++)                                   \
    for (int j = 0; j < COLUMNS; j++) {                            \
      int k = (i * 7 + j * j) % ROWS;                              \
      double x = (i * 13 + j * 29) % 37 - (k % 2 ? 18 : 50);       \
      __VA_ARGS__;                                                 \
    }

static void add_at(long *cell, long amount) { *cell += amount; }
static void add_twice(long *h, int k) { add_at(&h[k], 1), add_at(h + k / 2, 2); }

int main(void) {
  AGREES(double, +, 40, 1, h[k] = h[k] + fabs(x) - 1);
  AGREES(float, +, 40, 1, h[k] += x / 2);
  AGREES(int, +, 40, 1, h[k] -= (1l << 32) + j);
  AGREES(long, +, 40, 1, add_twice(h, k));
  AGREES(double complex, +, 40, I, h[k] += CMPLX(x, j), h[j] = h[j] + x);
  AGREES(int, +, 8, 1, h[k % 8]++);
  AGREES(double, max, 40, -30, if (x > h[k]) h[k] = x);
  AGREES(float, min, 40, 0, h[k] = MIN(-x, h[k]));
  AGREES(double, min, 40, 40, h[k] = fmin(fabs(x) - 9, h[k]));
  AGREES(unsigned, max, 40, 3, if (h[k] <= (unsigned)(int)x) h[k] = (unsigned)(int)x);
  // This one is too large for a team's copy. A NaN neither wins nor loses.
  AGREES(double, max, 2100, at == 1 ? -NAN : -99, x = j == 3 ? NAN : x; if (x > h[k]) h[k] = x);

  AGREES(long, +, 40, 0, h[i] = 2 * h[i] + j);
  AGREES(int, +, 40, 0, h[i] = (short)(h[i] + 9000));
  AGREES(int, +, 40, 0, h[i] += x / 4);
  AGREES(int, +, 40, 0, h[i] = *(unsigned char *)&h[i] + 50);
  AGREES(double, min, 40, INFINITY, x = j == 20 ? NAN : x; h[i] = MIN(h[i], x));
  AGREES(double, max, 40, -INFINITY, if (x > h[i]) h[i] = x - 9);
  AGREES(double, max, 40, -INFINITY, if (j == 0) h[i] = x; if (x < h[i]) h[i] = x);
  AGREES(double, max, 80, -INFINITY, if (x > h[i]) h[i] = x, h[ROWS + i] = fmax(h[ROWS + i], j));
  AGREES(double, max, 80, -INFINITY, h[i] = fmax(h[i], x); h[ROWS + i] = fmax(h[i], -j));
}

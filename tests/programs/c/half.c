// `_Float16` is computed in `float`, and rounded to the nearest value by each cast and store.
#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

typedef union { _Float16 value; unsigned short bits; } half;
struct point { _Float16 x, y; float z; };

static const _Float16 table[] = {1.5f16, 0.1, -3, __FLT16_MAX__};
_Static_assert(sizeof(table[0] * 2) == 2 && sizeof(table[0] * 2.0f) == 4 && sizeof(struct point) == 8, "");

static _Float16 scaled(struct point p, _Float16 factor) { return (p.x + p.y) * factor; }
static unsigned short from_float(float x) { return (half){x}.bits; }
static unsigned short from_double(double x) { return (half){x}.bits; }

// Checks the number with these bits, and those between it and the next.
static int is_right(unsigned short bits) {
  int exponent = bits >> 10, fraction = bits & 1023;
  float unit = ldexpf(1, exponent ? exponent - 25 : -24), exact = (fraction + (exponent ? 1024 : 0)) * unit;
  float tie = exact + unit / 2;
  unsigned short even = bits + (bits & 1);
  return (half){.bits = bits}.value == exact && (half){.bits = bits | 0x8000}.value == -exact &&
         from_float(exact) == bits && from_double(-exact) == (bits | 0x8000) && from_float(tie) == even &&
         from_double(tie) == even && from_float(tie - unit / 1024) == bits && from_double(tie + unit * 1e-9) == bits + 1;
}

static int keeps_precision(_Float16 big, _Float16 one) {
  _Float16 stored;
  return big + one - big == 1 && (_Float16)(big + one) - big == 0 && (stored = big + one) == big && (stored += 3) == 2052 &&
         stored++ == 2052 && (int)-stored == -2052 && !(one - one) && isinf((_Float16)(big * big)) &&
         isnan((_Float16)(float)NAN * one) && from_float(NAN * one) % 0x8000 > 0x7c00;
}

// Integers, constants and the arms of `?:` have that precision too.
static int widens_operands(_Float16 one, int large) {
  static const _Float16 tenth = 0.1f16;
  static const float folded[] = {2048.0f16 + 1 - 2048, 0.1f16, tenth, (_Float16)2049};
  _Float16 big = 2048 * one, share = one;
  share /= large;
  return (large ? big + one : one) == 2049 && (big + one ?: one) == 2049 && (large ? large : one) == large &&
         one * large == large && share > 0 && big != 2049 && isgreater(big + one, big) && ({ big + one; }) == big &&
         isinf(big * big) && one * 0.1f16 == 0.1f && folded[0] == 1 && folded[1] == 0.1f && folded[2] == table[1] &&
         folded[3] == 2048;
}

#define REDUCES(directive) ({ \
    _Float16 sum = 0.5, product = 3, least = 9, most = -9, all = 2, any = 0, bins[3] = {0}; \
    _Pragma(#directive) \
    for (int i = 0; i < 40; i++) { \
      sum += i, product *= i % 10 ? 1 : -0.5, bins[i % 3] += 0.25; \
      least = i + 2 < least ? i + 2 : least, most = -i - 2 > most ? -i - 2 : most; \
      all = all && i + 1, any = any || i == 7; \
    } \
    sum == 780.5 && product == 0.1875 && least == 2 && most == -2 && all == 1 && any == 1 && bins[0] == 3.5 && bins[2] == 3.25; })
#define WITH_CLAUSES(...) REDUCES(omp __VA_ARGS__ reduction(+: sum, bins) reduction(*: product) reduction(min: least) \
                                  reduction(max: most) reduction(&&: all) reduction(||: any))

static double second(int count, ...) {
  va_list list;
  va_start(list, count);
  va_arg(list, _Float16);
  double value = va_arg(list, _Float16);
  va_end(list);
  return value;
}

int main(void) {
  int wrong = 0;
  for (int bits = 0; bits < 0x7c00; bits++) wrong += !is_right(bits);
  volatile long double above_tie = 2049 + 0x1p-50L, below_tie = 2051 - 0x1p-50L;
  assert(!wrong && keeps_precision(2048, 1) && (_Float16)above_tie == 2050 && (_Float16)below_tie == 2050);
  assert(second(2, table[0], table[2]) == -3 && widens_operands(1, 100000));
  int reduces = WITH_CLAUSES(parallel for num_threads(3)) + WITH_CLAUSES(target teams distribute parallel for num_teams(3));
  assert(reduces == 2);

  _Float16 factor = 2, out[4], total = 0;
#pragma omp target teams distribute parallel for reduction(+: wrong)
  for (int bits = 0; bits < 0x7c00; bits += 3) wrong += !is_right(bits) + !keeps_precision(1024 * factor, factor - 1);
#pragma omp target map(wrong)
  wrong += !widens_operands(factor - 1, 100000);
#pragma omp target parallel for map(from: out) map(total)
  for (int i = 0; i < 4; i++) {
    out[i] = scaled((struct point){table[i], i}, factor);
#pragma omp atomic
    total += i;
  }
  printf("%d %g\n", wrong, (double)total); // PRINTS: 0 6
  for (int i = 0; i < 4; i++) printf("%g\n", (double)out[i]); // PRINTS: 3 2.19922 -2 inf
}

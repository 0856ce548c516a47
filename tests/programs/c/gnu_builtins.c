// GNU's builtins for bits and for the lanes of vectors, complex modes, and C23's constants, on both sides.
#include <assert.h>

typedef int ints __attribute__((vector_size(16)));
typedef int two_ints __attribute__((vector_size(8)));
typedef double doubles __attribute__((vector_size(32)));
typedef _Complex float __attribute__((mode(DC))) wide;
typedef double narrow __attribute__((mode(SF)));

_Static_assert(sizeof(wide) == 16 && sizeof(narrow) == 4, "");
_Static_assert(__builtin_ffs(0) == 0 && __builtin_ffsll(1LL << 40) == 41 && __builtin_clrsb(-1) == 31, "");
_Static_assert(1'000'000 == 1000000 && 0xf'f == 255 && 1'0.2'5 == 10.25 && u8'a' == 97 && sizeof u8'a' == 1, "");
#if 1'0 != 10 || u8'a' != 97
#error
#endif

static int counts_bits(int one) {
  int calls = 0;
  return __builtin_ffs(40 * one) == 4 && __builtin_ffs(one - 1) == 0 && __builtin_ffsl((long)one << 62) == 63 &&
         __builtin_ffs(++calls) == 1 && __builtin_clrsb(40 * one) == 25 && __builtin_clrsb(one - 1) == 31 &&
         __builtin_clrsbll(-41L * one) == 57 && __builtin_bswap128(one) == (unsigned __int128)1 << 120 &&
         __builtin_object_size(&calls + calls++, 2) == 0 && __builtin_object_size(&calls, 0) >= 4 && calls == 1 &&
         __builtin_llround(2.5 * one) == 3 && __builtin_frexp(8.0 * one, &calls) == 0.5 && calls == 4;
}

static int moves_lanes(int one) {
  ints a = {one, 2, 3, 4}, b = a * 10, mask = {7 * one, 0, 9, -2};
  ints of_one = __builtin_shuffle(a, mask), of_two = __builtin_shuffle(a, b, mask);
  two_ints picked = __builtin_shufflevector(a, b, 5, 2);
  doubles halves = __builtin_convertvector(a, doubles) / 2;
  ints cut = __builtin_convertvector(-halves, ints);
  ints before = b++, after = --a;
  return before[1] == 20 && b[1] == 21 && after[3] == 3 && a[3] == 3 &&
         of_one[0] == 4 && of_one[2] == 2 && of_one[3] == 3 && of_two[0] == 40 && of_two[1] == 1 && of_two[3] == 30 &&
         picked[0] == 20 && picked[1] == 3 && halves[2] == 1.5 && cut[2] == -1;
}

int main(int count, char **words) {
  int right = counts_bits(count) + moves_lanes(count);
#pragma omp target map(right)
  right += counts_bits(count) + moves_lanes(count);
  assert(right == 4);
}

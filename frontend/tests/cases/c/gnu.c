#include <immintrin.h>
typedef int odd __attribute__((vector_size(12))); // ERROR: a power of two
typedef struct { int n; } records __attribute__((vector_size(16))); // ERROR: no vectors of
__m256 wide(__m256 v) { return v; } // UNSUPPORTED: passing `vector(8) float` by value
void release(int *);

void mistakes(int x, long double extended, __m128 f, __m128i i, __int128 big) {
  f + i; // ERROR: cannot combine
  i * 1.5; // ERROR: cannot combine
  f % f; // ERROR: cannot combine
  (int)f; // ERROR: cannot cast
  _mm_aesenc_si128(i, i); // UNSUPPORTED: the intrinsic `_mm_aesenc_si128`
  _bextr_u32(x, 1, 2); // UNSUPPORTED: the intrinsic `_bextr_u32`
  __builtin_add_overflow(x, 1, x); // ERROR: a pointer to an integer
  __builtin_add_overflow(big, 1, &x); // UNSUPPORTED: `__int128`
  asm("" : "r"(x)); // ERROR: starts with `=` or `+`
  asm("mov %1, %0" : "=r"(x)); // ERROR: names no operand
  asm("" : "=t"(extended)); // UNSUPPORTED: the constraint `=t`
  asm("" : : "i"(x)); // UNSUPPORTED: the constraint `i`
  asm("" : : : "nowhere"); // UNSUPPORTED: the clobber `nowhere`
  asm goto("" : : : : inside); // UNSUPPORTED: `asm goto`
  goto *x; // ERROR: must be a pointer
  goto inside; // ERROR: which has a `cleanup` function
  int guard __attribute__((cleanup(release)));
inside:;
}

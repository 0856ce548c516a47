// Every predefined reduction, on every kind of arithmetic type, across teams and part of a warp.
#include <assert.h>
#include <complex.h>
enum { N = 100 };

#define CHECK(type, op, start, update) \
  do { \
    type x = start, want; \
    for (int i = 0; i < N; i++) \
      update; \
    want = x, x = start; \
    ACROSS_TEAMS(omp target teams distribute parallel for num_teams(3) thread_limit(37) reduction(op: x)) \
    for (int i = 0; i < N; i++) \
      update; \
    assert(x == want); \
  } while (0)
#define ACROSS_TEAMS(text) _Pragma(#text)
#define ARITHMETIC(type) \
  CHECK(type, +, 3, x += i % 2); \
  CHECK(type, *, 3, x *= i % 40 ? 1 : 2); \
  CHECK(type, &&, 1, x = x && i != 77); \
  CHECK(type, ||, 0, x = x || i == 77)
#define ORDERED(type) \
  ARITHMETIC(type); \
  CHECK(type, min, 9, x = (type)(i - 20) < x ? (type)(i - 20) : x); \
  CHECK(type, max, 0, x = (type)(i - 20) > x ? (type)(i - 20) : x)
#define BITS(type) \
  ORDERED(type); \
  CHECK(type, &, -1, x &= ~(i & 6)); \
  CHECK(type, |, 0, x |= i & 5); \
  CHECK(type, ^, 1, x ^= (type)(i * 3))

int main(void) {
  BITS(_Bool);
  BITS(signed char);
  BITS(unsigned short);
  BITS(unsigned long);
  ORDERED(float);
  ARITHMETIC(double complex);
  CHECK(float complex, *, 1, x *= i % 30 ? 1 : 1 + I);
  CHECK(__int128, +, 1, x += (__int128)i << 70);
}

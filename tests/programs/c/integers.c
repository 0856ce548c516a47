// Integer promotions, conversions and operators, on values that are known only at run time.
#include <assert.h>
#include <limits.h>
#include <stdbool.h>

volatile int minus_seven = -7, two = 2;
volatile unsigned most = UINT_MAX;

static void operators(void) {
  int a = minus_seven, b = two;
  assert(a / b == -3 && a % b == -1 && -a % -b == 1);
  assert(a >> 1 == -4 && (unsigned)a >> 28 == 15);
  assert((a & 0xf) == 9 && (a | b) == -5 && (a ^ b) == -5 && ~a == 6);
  assert(most + 2 == 1 && most * most == 1 && -most == 1 && most / b == INT_MAX && most % 10 == 5);
  assert(1L << (char)(20 * b) == 1099511627776 && 1 << (long)b == 4);
  assert(!a == 0 && !!a == 1 && (a < b) + (a <= a) + (a > b) + (b >= a) == 3);
}

static void conversions(void) {
  int a = minus_seven;
  assert((unsigned char)a == 249 && (signed char)(a + 256) == -7 && (unsigned short)a == 65529);
  assert((unsigned long)a == ULONG_MAX - 6 && (long)most == 4294967295);
  assert(a > 1u && a < 1L && (long)a < most);
  unsigned char byte = 200;
  assert(byte + byte == 400 && ~byte == -201 && -byte < 0);
  assert((bool)(two * 128) == 1 && (bool)(1L << 20 * two) == 1 && (bool)&a == 1);
}

static void updates(void) {
  signed char small = 100;
  assert((small += 100) == -56);
  assert((small /= 2u) == -28);
  assert((small >>= 1L) == -14);
  unsigned short counter = 0;
  assert(counter-- == 0 && counter == USHRT_MAX && ++counter == 0);
  int mixed = 7;
  assert((mixed *= 1.5) == 10 && (mixed -= 0.5f) == 9 && (mixed %= 5L) == 4);
  bool flag = false;
  flag++;
  flag++;
  assert(flag == 1);
  flag--;
  assert(flag == 0);
  flag--;
  assert(flag == 1 && (flag += 255) == 1 && (flag &= 2) == 0);
  int cells[3] = {1, 2, 3}, next = 0;
  cells[next++] += 10;
  assert(next == 1 && cells[0] == 11 && cells[1] == 2);
}

static void wide(void) {
  unsigned __int128 square = (unsigned __int128)(ULONG_MAX - 2 + two) * ULONG_MAX;
  assert((unsigned long)square == 1 && square >> 64 == ULONG_MAX - 1);
  assert(square / ULONG_MAX == ULONG_MAX && square % 10 == 5);
  __int128 negative = (__int128)minus_seven * ((__int128)1 << 100);
  assert(negative < 0 && negative >> 100 == -7 && -negative > ULONG_MAX);
  assert((double)negative == -0x7p100 && (__int128)(double)negative == negative);
}

static void builtins(void) {
  unsigned bits = 0x00f00100u * two / 2;
  assert(__builtin_popcount(bits) == 5 && __builtin_clz(bits) == 8 && __builtin_ctz(bits) == 8);
  assert(__builtin_clzl(bits) == 40 && __builtin_popcountll(minus_seven) == 62);
  assert(__builtin_bswap32(bits) == 0x0001f000 && __builtin_bswap16(bits) == 1);
  assert(__builtin_bswap64(bits) == 0x0001f00000000000);
}

int main(void) {
  operators();
  conversions();
  updates();
  wide();
  builtins();
}

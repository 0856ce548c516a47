// GNU's vectors, on the host and in a kernel.
#include <assert.h>
#include <immintrin.h>
#include <string.h>

typedef float floats __attribute__((vector_size(16)));
typedef int __attribute__((vector_size(4 * sizeof(int)))) ints;
typedef unsigned char bytes __attribute__((vector_size(8)));
typedef double doubles __attribute__((vector_size(32)));
typedef ints loose_ints __attribute__((aligned(1)));

struct particle { char tag; floats place; };
_Static_assert(sizeof(struct particle) == 32 && sizeof(doubles) == 32 && _Alignof(loose_ints) == 1, "");

static const ints table[2] = {{1, 2}, {5, 6, 7, 8}};

floats halved(floats v) { return v / 2; }
static doubles twice(doubles v) { return v + v; }

static int all_hold(int one) {
  floats f = {one, 2, 3, 4}, g = halved(f * f - 1);
  ints less = f < g, i = table[one] << 1 | 1;
  bytes b = {250, 1};
  b += 10;
  i[2] = -i[2];
  ints *next = &i;
  *next++ *= table[0];
  char buffer[1 + sizeof(ints)];
  *(loose_ints *)(buffer + one) = ~table[0];
  int second;
  memcpy(&second, buffer + 1 + sizeof(int), sizeof second);
  _mm_storeu_si128((__m128i *)buffer, _mm_loadu_si128((const __m128i *)table));
  __m128 sum = _mm_hadd_ps(f, _mm_set1_ps(one));
  return g[3] == 7.5f && less[1] == 0 && less[2] == -1 && i[0] == 11 && i[1] == 26 && i[2] == 0 && next == &i + 1
         && b[0] == 4 && b[7] == 10 && (unsigned long)b == 0x0a0a0a0a0a0a0b04 && ((bytes)0x0201L)[1] == 2
         && ((ints)f)[0] == 0x3f800000 && (-f)[one] == -2 && twice((doubles){1, 2, 3, one})[2] == 6 && second == ~2
         && sum[1] == 7 && sum[2] == 2;
}

int main(int one, char **argv) {
  assert(all_hold(one));
  int on_device = 0;
  floats scaled[64];
#pragma omp target map(from: on_device)
  on_device = all_hold(one);
#pragma omp target teams distribute parallel for map(from: scaled)
  for (int i = 0; i < 64; i++) scaled[i] = (floats){1, 2, 3, 4} * (float)i;
  assert(on_device && scaled[63][3] == 252);
}

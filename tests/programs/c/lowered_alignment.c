// A typedef with a low `aligned` reaches its type at any address, which a GPU does not forgive otherwise.
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((aligned(1), may_alias)) any32;
typedef any32 any32_again;
typedef double loose_double __attribute__((aligned(4)));
struct pair { long a, b[2]; };
typedef struct pair loose_pair __attribute__((aligned(1)));
typedef short loose_row[3] __attribute__((aligned(1)));
struct mixed { int tag; loose_double value; };

_Static_assert(sizeof(struct mixed) == 12 && offsetof(struct mixed, value) == 4, "");
_Static_assert(_Alignof(any32_again) == 1 && __alignof__(*(loose_double *)0) == 4, "");
_Static_assert(__builtin_types_compatible_p(any32 *, uint32_t *), "");

static uint32_t sum(const any32_again *words, int count) {
  uint32_t total = 0;
  for (int i = 0; i < count; i++) total += words[i];
  return total;
}

static long exercise(unsigned char *bytes) {
  any32 *words = (any32 *)(bytes + 1);
  for (int i = 0; i < 8; i++) words[i] = i << 8;
  loose_pair *pair = (loose_pair *)(bytes + 35);
  *pair = (struct pair){1, {2, 3}};
  pair->b[bytes[6]] += 4;
  struct pair copy = *pair;
  loose_row *row = (loose_row *)(bytes + 61);
  (*row)[2] = 9;
  return sum(words, 8) + copy.b[1] + row[0][2];
}

int main(void) {
  _Alignas(16) unsigned char bytes[80];
  struct mixed mixed[4] = {{0, 0.5}, {1, 1.5}, {2, 2.5}, {3, 3.5}};
  long result = 0;
#pragma omp target map(from: result) map(alloc: bytes)
  result = exercise(bytes);
  assert(result == 28 * 256 + 7 + 9 && exercise(bytes) == result);

  double total = 0;
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < 4; i++) {
    loose_double *value = &mixed[i].value;
    total += *value;
  }
  assert(total == 8);
}

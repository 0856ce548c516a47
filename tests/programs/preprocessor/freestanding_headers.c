// The bundled headers agree with the types that the compiler lays out.
// EXIT: 6
#include <float.h>
#include <iso646.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

struct padded { char first; alignas(16) bool second; };

_Static_assert(offsetof(struct padded, second) == 16 and alignof(max_align_t) == 16, "layout");
_Static_assert(SIZE_MAX == (size_t)-1 and UINT_MAX == ~0u and ULLONG_MAX == ~0ull, "unsigned ranges");
_Static_assert(CHAR_MIN == (char)0x80 and LONG_MIN == INT64_MIN and sizeof(wchar_t) == 4, "signed ranges");

noreturn void exit(int);

static int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count--)
    total += va_arg(list, int);
  va_end(list);
  return total;
}

int main(void) {
  volatile double one = 1;
  bool epsilon_is_least = one + DBL_EPSILON > one and one + DBL_EPSILON / 2 == one;
  exit(epsilon_is_least and DBL_TRUE_MIN > 0 ? sum(3, 1, 2, 3) : 1);
}

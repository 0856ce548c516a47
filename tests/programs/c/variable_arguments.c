// Variable arguments of each class of the ABI, in registers and after those have run out.
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct mixed {
  int whole;
  double real;
};
struct floats {
  float x, y, z;
};
struct large {
  long cells[5];
};

static double next(char kind, va_list *list) {
  switch (kind) {
  case 'i':
    return va_arg(*list, int);
  case 'd':
    return va_arg(*list, double);
  case 'L':
    return va_arg(*list, long double);
  case 'w':
    return va_arg(*list, __int128) >> 64;
  case 'p':
    return *va_arg(*list, int *);
  case 'c':
    return __imag__ va_arg(*list, double _Complex);
  case 'f':
    return va_arg(*list, struct floats).z;
  case 'l':
    return va_arg(*list, struct large).cells[4];
  default: {
    struct mixed both = va_arg(*list, struct mixed);
    return both.whole + both.real;
  }
  }
}

// Whether the arguments count up from 1.
static int counts_up(const char *kinds, ...) {
  va_list list;
  va_start(list, kinds);
  int count = 0;
  while (kinds[count] && next(kinds[count], &list) == count + 1) count++;
  va_end(list);
  return !kinds[count];
}

static int format_twice(char *text, const char *format, ...) {
  va_list list, again;
  va_start(list, format);
  va_copy(again, list);
  int length = vsprintf(text, format, list);
  length += vsprintf(text + length, format, again);
  va_end(again);
  va_end(list);
  return length;
}

int main(void) {
  assert(counts_up("iiiiiiii", (char)1, (short)2, 3, 4, 5, 6, 7, 8));
  assert(counts_up("dddddddddd", 1.0f, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0f));
  assert(counts_up("pLwlwiw", &(int){1}, 2.0L, (__int128)3 << 64, (struct large){{[4] = 4}}, (__int128)5 << 64, 6,
                   (__int128)7 << 64));
  double _Complex third = 0;
  __imag__ third = 3;
  assert(counts_up("mfcfmfm", (struct mixed){0, 1}, (struct floats){.z = 2}, third, (struct floats){.z = 4},
                   (struct mixed){2, 3}, (struct floats){.z = 6}, (struct mixed){3, 4}));
  char text[32];
  assert(format_twice(text, "%d %.1f %s;", 1, 2.5, "x") == 16 && strcmp(text, "1 2.5 x;1 2.5 x;") == 0);
}

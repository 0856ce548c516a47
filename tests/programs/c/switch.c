// Switches: fall-through, labels inside other statements, and ranges of cases.
#include <assert.h>
#include <limits.h>
#include <string.h>

static int fall_through(signed char value) {
  int total = 0;
  switch (value) {
    int skipped;
  case -1:
    total += 1;
  default:
    skipped = 10;
    total += skipped;
  case 2:
    total += 100;
    break;
  case 3:
    switch (total) {
    case 0:
      total = 7;
      break;
    }
    total *= 2;
  }
  return total;
}

static int classify(long value) {
  switch (value) {
  case LONG_MIN ... -1000:
    return 1;
  case -2 ... 2:
    return 2;
  case 3:
    return 3;
  case 100 ... 1L << 40:
    return 4;
  }
  return 0;
}

static int is_high(unsigned value) {
  switch (value)
  case 0x7fffff00 ... UINT_MAX:
    return 1;
  return 0;
}

static void unrolled_copy(char *to, const char *from, int count) {
  int rounds = (count + 2) / 3;
  switch (count % 3) {
  case 0:
    do {
      *to++ = *from++;
    case 2:
      *to++ = *from++;
    case 1:
      *to++ = *from++;
    } while (--rounds > 0);
  }
}

int main(void) {
  assert(fall_through(-1) == 111 && fall_through(9) == 110 && fall_through(2) == 100 && fall_through(3) == 14);
  assert(classify(LONG_MIN) == 1 && classify(-1000) == 1 && classify(-999) == 0 && classify(-3) == 0);
  assert(classify(-2) == 2 && classify(2) == 2 && classify(3) == 3 && classify(99) == 0);
  assert(classify(100) == 4 && classify(1L << 40) == 4 && classify((1L << 40) + 1) == 0);
  assert(is_high(0x7fffff00) && is_high(-1) && !is_high(0x7ffffeff) && !is_high(0));

  char copy[9] = "";
  unrolled_copy(copy, "abcdefgh", 7);
  assert(strcmp(copy, "abcdefg") == 0);

  int odd = 0;
  for (int i = 0; i < 6; i++) {
    switch (i % 2) {
    case 0:
      continue;
    }
    odd += i;
  }
  assert(odd == 9);
}

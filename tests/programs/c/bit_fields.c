// Bit-fields keep their own bits, extend by their own sign, and leave their neighbours alone.
#include <assert.h>
#include <string.h>

struct mixed {
  unsigned low : 3;
  int middle : 7;
  _Bool flag : 1;
  unsigned : 0;
  unsigned three_bytes : 24;
  char neighbour;
  long wide : 40;
};

struct __attribute__((packed)) straddling {
  unsigned char before : 5;
  unsigned long nine_bytes : 64;
  int after : 3;
};

static struct mixed global = {5, -3, 1, 0xabcdef, 'x', -2};

static void check_initial(struct mixed m) {
  assert(m.low == 5 && m.middle == -3 && m.flag && m.three_bytes == 0xabcdef);
  assert(m.neighbour == 'x' && m.wide == -2);
}

static void assignments(struct mixed *m) {
  assert((m->low = 13) == 5 && (m->middle = 125) == -3 && (m->flag = 2) == 1);
  assert((m->three_bytes = 0xffabcdef) == 0xabcdef);
  check_initial(*m);
  assert(m->low - 6 < 0);
  assert((m->low += 2) == 7 && m->low++ == 7 && m->low == 0 && --m->low == 7);
  assert((m->middle *= 30) == 38 && (m->middle /= -2) == -19 && (m->low /= -1) == 1);
  assert(m->flag && m->wide-- == -2 && m->wide == -3);
}

int main(void) {
  struct mixed local = {5, -3, 1, .three_bytes = 0xabcdef, 'x', -2};
  check_initial(global);
  check_initial(local);
  assignments(&local);

  struct straddling s;
  memset(&s, 0xff, sizeof s);
  s.nine_bytes = 0x8123456789abcdee;
  assert(sizeof s == 9 && s.before == 31 && s.nine_bytes == 0x8123456789abcdee && s.after == -1);

  union {
    struct {
      unsigned char first : 4, second : 4;
    };
    unsigned char both;
  } nibbles = {.both = 0};
  nibbles.second = 0xa;
  assert(nibbles.both == 0xa0 && nibbles.first == 0);
}

// Structures and unions as values: copied, passed, returned, packed and punned.
#include <assert.h>
#include <stdlib.h>

struct pair {
  int first, second;
};
struct point {
  float x, y, z;
};
struct tagged {
  char tag;
  double value;
};
struct large {
  long cells[9];
};
struct __attribute__((packed)) packed {
  char tag;
  struct pair pair;
  long cells[2];
};

static struct pair swapped(struct pair p) { return (struct pair){p.second, p.first}; }

static struct point scaled(struct point p, struct tagged by) {
  p.x *= by.value, p.y *= by.value, p.z *= by.tag;
  return p;
}

static struct large reversed(const struct large *source) {
  struct large result;
  for (int i = 0; i < 9; i++) result.cells[i] = source->cells[8 - i];
  return result;
}

static long spoil(struct large copy) { return copy.cells[0] = -1; }

static void values(int yes) {
  struct pair a = {1, 2}, b, c;
  c = b = swapped(a);
  assert(a.first == 1 && b.first == 2 && c.second == 1);
  a = (struct pair){a.second, a.first};
  assert(a.first == 2 && a.second == 1);
  assert((yes ? swapped(a) : a).first == 1 && (yes, a).second == 1 && (b = swapped(b)).first == 1);
  assert(({ struct pair inner = {8, 9}; inner; }).second == 9);

  struct point p = {1, 2, 3}, q = scaled(p, (struct tagged){3, 0.5});
  assert(p.x == 1 && q.x == 0.5 && q.y == 1 && q.z == 9);

  struct large big = {{0, 1, 2, 3, 4, 5, 6, 7, 8}};
  big = reversed(&big);
  assert(spoil(big) == -1 && big.cells[0] == 8 && big.cells[8] == 0 && reversed(&big).cells[2] == 2);

  volatile struct tagged shared = {'v', 2.5};
  struct tagged seen = shared;
  seen.tag++;
  shared = seen;
  assert(shared.tag == 'w' && shared.value == 2.5);

  ldiv_t division = ldiv(17 * yes, 5);
  assert(division.quot == 3 && division.rem == 2 && div(17, 5 * yes).rem == 2);
}

static void packing(struct packed *p, int index) {
  p->pair = swapped(p->pair);
  p->cells[index] += p->pair.first;
  assert(sizeof *p == 25 && p->tag == 't' && p->pair.second == 1 && p->cells[0] == 3 && p->cells[1] == 6);
}

struct punned {
  int count;
  union {
    float real;
    unsigned bits;
    unsigned short halves[2];
  };
};

__attribute__((noinline)) static void punning(struct punned *p, struct punned *same, int high) {
  p->bits = 0;
  same->real = 1;
  assert(p->bits == 0x3f800000);
  p->halves[high] = 0x4000;
  assert(same->real == 2);
}

int main(void) {
  values(1);
  packing(&(struct packed){'t', {1, 2}, {3, 4}}, 1);
  struct punned p;
  punning(&p, &p, 1);
}

// Loops, jumps and short-circuit evaluation.
#include <assert.h>
#include <string.h>

static char trace[16];

static int note(char step, int result) {
  trace[strlen(trace)] = step;
  return result;
}

static int traced(const char *expected) {
  int same = strcmp(trace, expected) == 0;
  memset(trace, 0, sizeof trace);
  return same;
}

static void short_circuits(void) {
  int value = note('a', 0) && note('b', 1);
  assert(value == 0 && traced("a"));
  value = note('a', 0) || note('b', 7) || note('c', 1);
  assert(value == 1 && traced("ab"));
  if (!(note('a', 1) && !note('b', 1)) && (note('c', 0) || note('d', 2))) note('e', 0);
  assert(traced("abcde"));
  value = note('a', 0) ? note('b', 1) : (note('c', 2), note('d', 3));
  assert(value == 3 && traced("acd"));
  value ? (void)note('a', 0) : (void)note('b', 0);
  assert(traced("a"));
  value = note('a', 5) ?: note('b', 6);
  assert(value == 5 && traced("a"));
}

static void loops(void) {
  for (int i = note('i', 0); note('c', i < 9); i += note('s', 1)) {
    if (i == 0) continue;
    if (i == 2) break;
    note('b', 0);
  }
  assert(traced("icscbsc"));
  int rounds = 0;
  do {
    if (++rounds < 3) continue;
    note('b', 0);
  } while (note('c', rounds < 3));
  assert(traced("ccbc"));
  while (1) {
    for (;;) break;
    if (++rounds == 5) break;
  }
  assert(rounds == 5);
}

static int enter_loop_midway(int rounds) {
  int total = 0;
  goto midway;
  while (rounds > 0) {
    int step;
    total += 100;
  midway:
    step = rounds--;
    total += step;
  }
  if (0) {
  unlikely:
    return -total;
  }
  if (total > 300) goto unlikely;
  return total;
}

static int first_negative(const int *values) {
  for (int i = 0;; i++) {
    int doubled = 2 * ({
      if (values[i] == 0) break;
      if (values[i] > 0) continue;
      values[i];
    });
    return doubled / 2;
  }
  return 0;
}

int main(void) {
  short_circuits();
  loops();
  assert(enter_loop_midway(3) == 206 && enter_loop_midway(4) == -310);
  assert(first_negative((int[]){1, 2, -3, 0}) == -3 && first_negative((int[]){1, 0, -3}) == 0);
}

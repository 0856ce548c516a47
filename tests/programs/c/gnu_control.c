// Computed `goto`, `cleanup`, the overflow builtins and `[[ ]]`, on the host and in a kernel.
#include <assert.h>
#include <limits.h>

static int interpret(const char *code) {
  static void *const steps[] = {&&stop, &&increment, &&twice};
  static const int distances[] = {0, &&increment - &&stop};
  int value = 0;
  goto *(&&stop + distances[1]);
increment:
  value++;
  goto *steps[*code++ - '0'];
twice:
  value *= 2;
  goto *steps[*code++ - '0'];
stop:
  return value;
}

struct guard { long *log; int digit; };
static void note(struct guard *guard) { *guard->log = *guard->log * 10 + guard->digit; }
#define GUARD(name, digit) __attribute__((cleanup(note))) struct guard name = {log, digit}

static long leave_every_way(long *log) {
  GUARD(first, 1);
  for (int i = 0; i < 3; i++) {
    GUARD(round, 2 + i);
    if (i == 0) continue;
    if (i == 2) break;
  }
  {
    GUARD(outer, 5);
    GUARD(inner, 6);
    goto end;
  }
end:;
  [[gnu::cleanup(note)]] struct guard last = {log, 7};
  return *log;
}

[[nodiscard]] static int overflows_are_right([[maybe_unused]] int one) {
  int i;
  unsigned char byte;
  long l;
  unsigned long u;
  return __builtin_add_overflow(INT_MAX, one, &i) && i == INT_MIN && !__builtin_sub_overflow(-1, one - 256, &byte)
         && byte == 254 && __builtin_mul_overflow(ULONG_MAX, ULONG_MAX * one, &l) && l == 1
         && !__builtin_mul_overflow(-one, 1UL << 63, &l) && l == LONG_MIN && __builtin_usubl_overflow(0, one, &u)
         && u == ULONG_MAX && !__builtin_smul_overflow(46340, 46340 * one, &i) && __builtin_add_overflow_p(127, one, (signed char)0);
}

static int all_hold(int one) {
  long log = 0;
  return interpret("21220") == 12 && leave_every_way(&log) == 23465 && log == 2346571 && overflows_are_right(one);
}

int main(int one, char **argv) {
  int on_device = 0;
#pragma omp target map(from: on_device)
  on_device = all_hold(one);
  assert(all_hold(one) && on_device);
}

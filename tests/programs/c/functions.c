// Calls of every kind: indirect, old-style, inline, before `main`, and those that return twice or never.
#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>

static int started;
__attribute__((constructor)) static void start(void) { started = 1; }

// Nothing reaches these two, so the program links.
int defined_nowhere(void);
static inline int unused(void) { return defined_nowhere(); }

inline int square(int value) { return value * value; }
extern int square(int);

static int old_style(narrow, real, pointer)
char narrow;
float real;
int *pointer;
{
  return narrow + real * *pointer;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static signed char narrowed(unsigned short value) { return value; }
static int (*chosen(int first))(int) { return first ? square : abs; }
static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int magnitude(int) __asm__("abs");

static double many(int a, double b, long c, float d, char e, short f, int g, long h, long i, long double j) {
  return a + b + c + d + e + f + g + h + i + j;
}

static jmp_buf recovery;
static _Noreturn void fail(int code) { longjmp(recovery, code); }

static int recovers(void) {
  volatile int attempts = 0;
  if (setjmp(recovery) == 3) return attempts;
  fail(++attempts);
}

int main(void) {
  int values[] = {3, 1, 2};
  qsort(values, 3, sizeof *values, ascending);
  assert(started && values[0] == 1 && values[2] == 3);
  assert(old_style(257, 1.5, &values[1]) == 4 && narrowed(-2) == -2);
  assert(chosen(1)(-3) == 9 && (**chosen(0))(-3) == 3 && magnitude(-4) == 4 && fibonacci(20) == 6765);
  assert(many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == 55);
  assert(recovers() == 3);
}

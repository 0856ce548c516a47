// `alias`, `section`, `#pragma weak` and priorities, beside a kernel.
// WITH: gnu_symbols_other.c
#include <assert.h>
#include <stdio.h>

int twice(int x) { return 2 * x; }
int doubled(int) __attribute__((alias("twice")));
static int own_double(int) __attribute__((alias("doubled")));
[[gnu::weak, gnu::alias("twice")]] int replaced(int);
#pragma weak undeclared = twice
int far_square(int), through_undeclared(int);

int table[4] = {1, 2, 3, 4};
extern int same_table[4] __attribute__((alias("table")));
extern int weak_table[4] __attribute__((weak, alias("table")));
_Thread_local int counter = 3;
extern _Thread_local int same_counter __attribute__((alias("counter")));
extern const int far_factor;

#pragma weak absent
void absent(void);
extern int missing;
#pragma weak missing
void also_absent(void) __attribute__((weak));
void (*const maybe)(void) = also_absent;
#pragma weak fallback
int fallback(void) { return 1; }

struct entry { const char *name; long weight; long spare; };
#define ENTRY(name, weight) static const struct entry name __attribute__((used, aligned(8), section("entries"))) = {#name, weight}
ENTRY(first, 10);
ENTRY(second, 200);
extern const struct entry __start_entries[], __stop_entries[];
char *__attribute__((section("words"))) word = "word";
extern char *__start_words[];
__attribute__((section("steps"), noinline)) int step(int x) { return x + 1; }
extern char __start_steps[];

enum { EARLY = 200 };
__attribute__((constructor)) static void usual(void) { puts("usual"); }
__attribute__((constructor(EARLY + 1), destructor(101))) static void both(void) { puts("both"); }
__attribute__((destructor(300))) static void end(void) { puts("end"); }
__attribute__((constructor(EARLY))) static void early(void) {
  int n = 20;
#pragma omp target map(n)
  n = doubled(n);
  printf("%d\n", n); // PRINTS: 40 both usual
}

static int through_both(void) {
  table[0] = 5;
  same_table[0] = 6;
  weak_table[1] = 7;
  return table[0] * table[1];
}

int main(void) {
  assert(doubled == twice && own_double(1) == 2 && through_undeclared(2) == 4);
  assert(through_both() == 42 && ++same_counter == 4 && counter == 4);
  assert(!absent && !&missing && !maybe);
  if (absent) absent();
  assert(replaced(1) == 100 && fallback() == 2);

  char *volatile code = (char *)step;
  long weights = 0;
  for (const struct entry *it = __start_entries; it < __stop_entries; it++) weights += it->weight;
  assert(weights == 210 && __start_words[0] == word && code == __start_steps);

  int got[5];
#pragma omp target map(from: got)
  {
    got[0] = own_double(3) + through_undeclared(4);
    got[1] = replaced(1) + fallback();
    got[2] = far_square(5) + step(far_factor);
    got[3] = same_table[2] + second.weight;
    got[4] = doubled == twice;
  }
  for (int i = 0; i < 5; i++) printf("%d\n", got[i]); // PRINTS: 14 102 33 203 1 end both
}

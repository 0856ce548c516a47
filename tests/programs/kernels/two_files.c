// A kernel calls a function in another file. Both files have a `static` function of the same name.
// WITH: two_files_part.c
// PRINTS: 21
#include <stdio.h>

int tripled_successor(int);
#pragma omp declare target to(tripled_successor)

static int step(int value) { return 2 * value; }

int main(void) {
  int value = 3;
#pragma omp target map(tofrom: value)
  value = tripled_successor(step(value));
  printf("%d\n", value);
}

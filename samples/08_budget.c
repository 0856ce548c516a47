// Lesson 8: the shared-memory budget.
//
// Predict: `table` and `weights` need 40 KiB and 1 KiB. With a budget of 40 KiB, which gets shared memory?
// Run:     ferry explain 08_budget.c, and then again with --shared-limit=40K
// Change:  make ENTRIES 20480.
#include <stdio.h>

enum { ENTRIES = 10240, WEIGHTS = 256 };

int main(void) {
  long total = 0;

#pragma omp target map(tofrom: total)
  {
    int table[ENTRIES], weights[WEIGHTS];

#pragma omp parallel for
    for (int i = 0; i < WEIGHTS; i++)
      weights[i] = i % 3;
#pragma omp parallel for
    for (int i = 0; i < ENTRIES; i++)
      table[i] = weights[i % WEIGHTS];
#pragma omp parallel for reduction(+: total)
    for (int i = 0; i < ENTRIES; i++)
      total += table[ENTRIES - 1 - i] * weights[i % WEIGHTS];
  }

  printf("total = %ld\n", total);
}

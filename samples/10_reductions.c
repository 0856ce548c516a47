// Lesson 10: reductions and races.
//
// Predict: 256 threads each add 1 to `count`. What is it afterwards?
// Run:     ferry run 10_reductions.c, and then ferry check 10_reductions.c
// Change:  put `#pragma omp atomic` before the addition. Then try `reduction(+: count)` instead.
#include <stdio.h>

int main(void) {
  int count = 0;

#pragma omp target parallel for num_threads(256) map(tofrom: count)
  for (int i = 0; i < 256; i++) {
    count += 1;
  }

  printf("count is %s 256\n", count == 256 ? "exactly" : "less than");
}

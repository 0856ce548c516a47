// Lesson 1: the first target region.
//
// Predict: the region sets both `number` and `array[0]` to 42. What does the host print?
// Run:     ferry run 01_first_target.c, and then again with --trace -Wno-lost-write
// Change:  add `map(tofrom: number)` to the directive.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int number = 0, array[4] = {0};

#pragma omp target
  {
    printf("the region runs on the %s\n", omp_is_initial_device() ? "host" : "device");
    number = 42;
    array[0] = 42;
  }

  printf("number = %d, array[0] = %d\n", number, array[0]);
}

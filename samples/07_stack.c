// Lesson 7: why a stack variable cannot be shared on a GPU.
//
// Predict: one thread declares `wanted` and `found`, and 64 use them. Which can stay with that thread?
// Run:     ferry explain 07_stack.c, and then ferry run 07_stack.c --placement=local
// Change:  add `reduction(max: found)` to the parallel loop.
#include <stdio.h>

static void search(int square, int candidate, int *result) {
  if (candidate * candidate == square)
    *result = candidate;
}

int main(void) {
#pragma omp target
  {
    int wanted = 1764;
    int found = -1;

#pragma omp parallel for num_threads(64)
    for (int i = 0; i < 64; i++)
      search(wanted, i, &found);

    printf("the root of %d is %d\n", wanted, found);
  }
}

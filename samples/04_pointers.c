// Lesson 4: pointers and structs.
//
// Predict: `list` is 16 bytes, and its items are 32. How many of those reach the device?
// Run:     ferry run 04_pointers.c --trace
// Change:  drop the second map clause, so that only the struct is mapped.
#include <stdio.h>
#include <stdlib.h>

struct list {
  int count;
  int *items;
};

int main(void) {
  struct list list = {8, malloc(8 * sizeof(int))};
  for (int i = 0; i < list.count; i++)
    list.items[i] = i;

#pragma omp target map(to: list) map(tofrom: list.items[0:list.count])
  for (int i = 0; i < list.count; i++)
    list.items[i] *= 2;

  printf("the last item is %d\n", list.items[7]);
  free(list.items);
}

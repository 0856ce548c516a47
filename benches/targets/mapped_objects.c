/* Maps as many objects as its argument says, uses each in a kernel of its own, and unmaps them. */
#include <stdlib.h>
enum { LENGTH = 4 };

int main(int argc, char **argv) {
  int count = atoi(argv[1]), wrong = 0, **objects = malloc(count * sizeof *objects);
  for (int i = 0; i < count; i++) {
    int *object = objects[i] = calloc(LENGTH, sizeof *object);
#pragma omp target enter data map(to: object[0:LENGTH])
  }
  for (int i = 0; i < count; i++) {
    int *object = objects[i];
#pragma omp target
    object[0] += i;
  }
  for (int i = 0; i < count; i++) {
    int *object = objects[i];
#pragma omp target exit data map(from: object[0:LENGTH])
    wrong |= object[0] != i;
  }
  return wrong;
}

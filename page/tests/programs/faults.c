#include <stdlib.h>

int main(int count, char **arguments) {
  int *unmapped = malloc(400), fine[4] = {0};
#pragma omp target enter data map(to: fine)
  if (count > 1)
    abort();
#pragma omp target
  unmapped[fine[0]] = 1;
}

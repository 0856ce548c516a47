#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int n, sum = 0, scale = count > 1 ? atoi(arguments[1]) : 0;
  if (scanf("%d", &n) != 1)
    return 3;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < n; i++)
    sum += scale * i;
  printf("%d\n", sum);
}

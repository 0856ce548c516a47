// An atomic or volatile read must reach memory each time, though the kernel never writes there.
// NO-PTX: ld\.global\.nc
// PRINTS: 21 3 3 2
#include <stdio.h>

const int table[4] = {1, 2, 3, 4};
#pragma omp declare target(table)

static void scale(int n, const int *factor, int *a, int *b) {
#pragma omp target teams distribute parallel for map(to: factor[0:1]) map(from: a[0:n], b[0:n])
  for (int i = 0; i < n; i++) {
    int f;
#pragma omp atomic read
    f = *factor;
    a[i] = f * i;
    b[i] = f + i;
  }
}

int main(int count, char **words) {
  int three = 3, a[8], b[8], seen, polled, constant;
  scale(8, &three, a, b);
#pragma omp target map(to: three) map(from: seen)
  do {
#pragma omp atomic read
    seen = three;
  } while (!seen);
#pragma omp target map(to: three) map(from: polled)
  while (!(polled = *(volatile int *)&three))
    continue;
#pragma omp target map(from: constant)
#pragma omp atomic read
  constant = table[count];
  printf("%d %d %d %d\n", a[7], seen, polled, constant);
}

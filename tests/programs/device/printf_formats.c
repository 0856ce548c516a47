// PRINTS: 8 -3 9 x text 1.50 -7 100%z
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
#pragma omp target
  printf("%zu %td %jd %c %s %.2f %hd 100%%z\n", sizeof(double), (ptrdiff_t)-3, (intmax_t)9, 'x', "text", 1.5f,
         (short)-7);
}

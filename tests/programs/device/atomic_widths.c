// Atomics of each width lose no update and leave their neighbours alone, also through a pointer that
// leads to the stack in some threads.
// PRINTS: 200 7 -200 400 100 -50 100
#include <stdio.h>

__attribute__((noinline)) static void increment(int *counter) {
#pragma omp atomic seq_cst
  ++*counter;
}

int main(void) {
  unsigned char bytes[3] = {0, 7, 0};
  short narrow = 0;
  long wide = 0;
  float single = 0;
  double real = 0;
  int odd = 0;
#pragma omp target teams distribute parallel for map(bytes, narrow, wide, single, real, odd)
  for (int i = 0; i < 200; i++) {
    int own = 0;
    increment(i % 2 ? &odd : &own);
#pragma omp atomic
    bytes[0] += own + i % 2;
#pragma omp atomic
    narrow--;
#pragma omp atomic
    wide += 2;
#pragma omp atomic
    single += 0.5f;
#pragma omp atomic
    real -= 0.25;
  }
  printf("%d %d %d %ld %g %g %d\n", bytes[0], bytes[1], narrow, wide, single, real, odd);
}

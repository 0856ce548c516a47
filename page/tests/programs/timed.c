#include <omp.h>
#include <stdio.h>

int main(void) {
  int totals[2] = {0};
#pragma omp target
  {
    double start = omp_get_wtime();
    int tile[256];
    printf("begun\n");
#pragma omp parallel for
    for (int i = 0; i < 256; i++)
      tile[i] = i;
    totals[0] = tile[7];
    printf("<took> %.9f from %.9f\n", omp_get_wtime() - start, start);
  }
#pragma omp target
  totals[1] = 1;
}

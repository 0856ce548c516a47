// SAYS: remove `nowait` at line 7
int main(void) {
  int a[100] = {0}, b[100];
#pragma omp target map(to: a) map(from: b)
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < 100; i++)
      a[i] = i; // FINDS: data-race
#pragma omp for
    for (int i = 0; i < 100; i++)
      b[i] = a[99 - i];
  }
  return b[0] != 99;
}

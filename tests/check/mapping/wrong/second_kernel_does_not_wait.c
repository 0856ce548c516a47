int main(void) {
  int a[100] = {0}, b[100];
#pragma omp target data map(to: a) map(from: b)
  {
#pragma omp target nowait
    for (int i = 0; i < 100; i++)
      a[i] = i;
#pragma omp target nowait
    for (int i = 0; i < 100; i++)
      b[i] = a[i]; // FINDS: stale-read
#pragma omp taskwait
  }
  return b[7] != 7;
}

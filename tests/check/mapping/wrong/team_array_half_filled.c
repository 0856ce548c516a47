int main(void) {
  int sum = 0;
#pragma omp target map(tofrom: sum)
  {
    int tile[64];
#pragma omp parallel for
    for (int i = 0; i < 32; i++)
      tile[i] = i;
    for (int i = 0; i < 64; i++)
      sum += tile[i]; // FINDS: uninitialized-read
  }
}

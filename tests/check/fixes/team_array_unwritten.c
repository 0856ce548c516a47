// SAYS: give `partial[7]` a value
int main(void) {
  int sum = 0;
#pragma omp target map(tofrom: sum)
  {
    int partial[8];
#ifdef FIXED
    partial[7] = 0;
#endif
#pragma omp parallel for
    for (int i = 0; i < 7; i++)
      partial[i] = i;
    for (int i = 0; i < 8; i++)
      sum += partial[i]; // FINDS: uninitialized-read
  }
  return sum != 21;
}

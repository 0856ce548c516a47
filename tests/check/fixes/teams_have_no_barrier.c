// SAYS: split the kernel in two
int main(void) {
  int a[8] = {0}, b[8];
#pragma omp target data map(to: a) map(from: b)
  {
#pragma omp target teams num_teams(4)
    {
#pragma omp distribute
      for (int i = 0; i < 8; i++)
        a[i] = i; // FINDS: data-race
#ifdef FIXED
    }
#pragma omp target teams num_teams(4)
    {
#endif
#pragma omp distribute
      for (int i = 0; i < 8; i++)
        b[i] = a[7 - i];
    }
  }
  return b[0] != 7;
}

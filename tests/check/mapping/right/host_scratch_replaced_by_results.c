// The device leaves the border as it was sent, and the copy back restores that too.
int main(void) {
  int v[8] = {0};
#pragma omp target data map(tofrom: v)
  {
#pragma omp target
    for (int i = 1; i < 7; i++)
      v[i] = i;
    for (int round = 0; round < 2; round++)
      for (int i = 0; i < 8; i++)
        v[i] = -1 - round;
  }
  return v[0] != 0 || v[3] != 3;
}

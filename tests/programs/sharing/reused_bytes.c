// The second array takes the first one's bytes, so nobody may fill it while another thread still reads the first.
enum { N = 128 };

int main(void) {
  int before[N], after[N], bad = 0;
#pragma omp target map(from: before, after)
  {
    {
      int first[N];
#pragma omp parallel for
      for (int i = 0; i < N; i++)
        first[i] = i;
#pragma omp parallel for
      for (int i = 0; i < N; i++)
        before[i] = first[N - 1 - i];
    }
    int second[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      second[i] = -i;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      after[i] = second[N - 1 - i];
  }
  for (int i = 0; i < N; i++)
    bad += before[i] != N - 1 - i || after[i] != -before[i];
  return bad != 0;
}

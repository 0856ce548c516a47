// A large firstprivate array is copied for each thread only if it, or its original, changes.
enum { N = 1000 };

int main(void) {
  double table[N], got[64];
  for (int i = 0; i < N; i++)
    table[i] = i;
#pragma omp target teams distribute parallel for firstprivate(table) map(from: got)
  for (int i = 0; i < 64; i++)
    got[i] = table[15 * i];
  int bad = got[63] != 945;
#pragma omp target map(bad)
  {
    int values[40], *alias = values;
    for (int i = 0; i < 40; i++)
      values[i] = i;
#pragma omp parallel firstprivate(values) reduction(+: bad)
    {
#pragma omp barrier
#pragma omp single
      alias[39] = -1;
      bad += values[39] != 39;
    }
  }
  return bad != 0;
}

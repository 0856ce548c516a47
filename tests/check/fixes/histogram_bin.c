// SAYS: add `#pragma omp atomic` before line 7
int main(void) {
  int bins[4] = {0}, *counts = bins;
#pragma omp target teams distribute parallel for map(tofrom: counts[0:4])
  for (int i = 0; i < 400; i++)
    if (i % 2)
      counts[i % 4]++; // FINDS: data-race
  return bins[1] != 100;
}

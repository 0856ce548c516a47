// SAYS: #pragma omp atomic write
int main(void) {
  int found = 0;
#pragma omp target teams distribute parallel for map(tofrom: found)
  for (int i = 0; i < 400; i++)
    if (i % 100 == 7) found = 1; // FINDS: data-race
  return !found;
}

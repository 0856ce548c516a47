// The host looks at each step's result, so a data region alone would break the program.
// SAYS: with a `target update` wherever one side needs the other's changes
static int field[4096];
int main(void) {
  int seen = 0;
#ifdef FIXED
#pragma omp target data map(to: field)
#endif
  for (int step = 0; step < 10; step++) {
#pragma omp target teams distribute parallel for map(tofrom: field) // FINDS: redundant-transfer
    for (int i = 0; i < 4096; i++)
      field[i]++;
#ifdef FIXED
#pragma omp target update from(field[7:1])
#endif
    seen += field[7];
  }
  return seen != 55;
}

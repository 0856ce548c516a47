// SAYS: atomic capture
int main(void) {
  int next = 0, sum = 0;
#pragma omp target teams distribute parallel for map(tofrom: next) reduction(+: sum)
  for (int i = 0; i < 100; i++) {
    int mine;
#ifdef FIXED
#pragma omp atomic capture
#endif
    mine = next++; // FINDS: data-race
    sum += mine;
  }
  return sum != 4950;
}

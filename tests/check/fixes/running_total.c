// SAYS: compute the value from the loop's variable
int main(void) {
  int total = 0, v[64];
#pragma omp target teams distribute parallel for map(tofrom: total) map(from: v)
  for (int i = 0; i < 64; i++) {
#ifdef FIXED
    v[i] = i * (i + 1) / 2;
#else
    total += i; // FINDS: data-race
    v[i] = total;
#endif
  }
  return v[3] != 6;
}

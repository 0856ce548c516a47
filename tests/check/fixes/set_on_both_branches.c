// SAYS: add `private(odd)`
int main(void) {
  int odd = 0, v[64];
#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 0; i < 64; i++) {
    if (i % 2)
      odd = i; // FINDS: data-race
    else
      odd = 0;
    v[i] = odd;
  }
  return v[3] != 3;
}

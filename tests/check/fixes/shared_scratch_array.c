// SAYS: add `private(pair)` at line 5
int main(void) {
  int pair[2], v[100];

#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 0; i < 100; i++) {
    pair[0] = i, pair[1] = 1; // FINDS: data-race
    v[i] = pair[0] + pair[1];
  }
  return v[99] != 100;
}

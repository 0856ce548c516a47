// SAYS: write `firstprivate(step)` in place of `private(step)`
int main(void) {
  int step = 3, spare, v[64];
#pragma omp target teams distribute parallel for private(spare, step) map(from: v)
  for (int i = 0; i < 64; i++) {
    spare = i;
    v[i] = step * spare; // FINDS: uninitialized-read
  }
  return v[63] != 189;
}

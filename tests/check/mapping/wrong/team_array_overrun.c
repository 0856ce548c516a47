int main(void) {
  int sums[2];
#pragma omp target teams distribute map(from: sums)
  for (int team = 0; team < 2; team++) {
    int tile[32];
#pragma omp parallel for
    for (int i = 0; i <= 32; i++)
      tile[i] = i; // FINDS: out-of-bounds
    sums[team] = tile[31];
  }
}

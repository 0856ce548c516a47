int main(void) {
  int rows[4][16] = {{1, 2, 3}}, sums[4];
#pragma omp target teams distribute parallel for map(to: rows) map(from: sums)
  for (int i = 0; i < 4; i++) {
    int sum = 0;
#pragma omp simd
    for (int j = 0; j < 16; j++)
      sum += rows[i][j]; // FINDS: data-race
    sums[i] = sum;
  }
  return sums[0] != 6;
}

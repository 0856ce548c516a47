// SAYS: `tile[9]` is outside `tile`, which has 9 elements
static void fill(int *to, int count) {
  for (int i = 0; i <= count; i++)
    to[i] = i; // FINDS: out-of-bounds
}
int main(void) {
  int n = 9;
#pragma omp target
  {
    int tile[n];
    fill(tile, n);
  }
}

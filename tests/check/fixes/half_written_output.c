// SAYS: came back from a device that never wrote it
int main(void) {
  int v[64] = {0};
#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 1; i < 63; i++)
    v[i] = i;
  return v[0] != 0; // FINDS: uninitialized-read
}

static float v[4096];
int main(void) {
#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 0; i < 4096; i++)
    v[i] = i;
#pragma omp target teams distribute parallel for map(tofrom: v) // FINDS: redundant-transfer
  for (int i = 0; i < 4096; i++)
    v[i] *= 2;
  return v[2] != 4;
}

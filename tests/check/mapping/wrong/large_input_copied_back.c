static float in[32768];
int main(void) {
  float sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum) // FINDS: redundant-transfer
  for (int i = 0; i < 32768; i++)
    sum += in[i];
  return sum != 0;
}

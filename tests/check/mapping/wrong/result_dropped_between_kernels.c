int main(void) {
  int middle[32] = {0}, out[32];
#pragma omp target map(to: middle)
  for (int i = 0; i < 32; i++)
    middle[i] = i;
#pragma omp target map(to: middle) map(from: out)
  for (int i = 0; i < 32; i++)
    out[i] = middle[i]; // FINDS: stale-read
  return out[5] != 5;
}

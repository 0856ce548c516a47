// SAYS: add `#pragma omp barrier` before line 9
int main(void) {
  int scale[1] = {0}, v[64];
#pragma omp target map(to: scale) map(from: v)
#pragma omp parallel
  {
#pragma omp masked
    scale[0] = 3; // FINDS: data-race
#pragma omp for
    for (int i = 0; i < 64; i++)
      v[i] = scale[0] * i;
  }
  return v[63] != 189;
}

int main(void) {
  int i, temporary = 0, v[8];
#pragma omp target map(from: v)
  for (i = 0; i < 8; i++) {
    temporary = i * i;
    v[i] = temporary;
  }
#pragma omp target map(tofrom: v)
  {
    temporary = v[1];
    v[0] = temporary;
  }
  temporary = 0;
  for (i = 0; i < 8; i++)
    temporary += v[i];
  return temporary != 141;
}

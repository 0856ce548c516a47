static void use_scratch(void) {
  int scratch[64] = {0};
#pragma omp target map(to: scratch)
  for (int i = 0; i < 64; i++)
    scratch[i] = 1;
}
static int sum_zeroes(void) {
  int zeroes[64] = {0}, sum = 0;
  for (int i = 0; i < 64; i++)
    sum += zeroes[i];
  return sum;
}
int main(void) {
  use_scratch();
  return sum_zeroes();
}

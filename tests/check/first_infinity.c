// FLAGS: --nan
// SAYS: the device gets -inf from -1e300 and 1e100, in `x * y`
static double product(double x, double y) {
  return x * y; // FINDS: non-finite
}

int main(void) {
  double x = -1e300;
#pragma omp target map(x)
  for (;;)
    x = product(x, 1e100);
}

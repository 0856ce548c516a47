int main(void) {
  double close[3] = {0, 1, 0.1};
#pragma omp target map(to : close)
  close[0] = -0.0, close[1] += 1e-9;
}

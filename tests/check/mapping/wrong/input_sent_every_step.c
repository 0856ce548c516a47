static double weights[2048], state[8];
int main(void) {
  for (int step = 0; step < 10; step++) {
#pragma omp target map(to: weights) map(tofrom: state) // FINDS: redundant-transfer
    state[step % 8] += weights[step];
  }
}

// SAYS: race on `buffer[0]`: the host changes it, and nothing has waited for the `nowait` construct that copies it to the device
int main(void) {
  int buffer[100], sums[4];
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < 100; i++) buffer[i] = round + i; // FINDS: data-race
#pragma omp target nowait map(to: buffer) map(from: sums[round:1])
    sums[round] = buffer[0] + buffer[99];
  }
#pragma omp taskwait
  return sums[3] != 105;
}

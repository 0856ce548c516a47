// With --placement=local, the simulator stops where a thread reaches into the leader's stack.
// FLAGS: --placement=local
// DEVICES: sim
int main(void) {
#pragma omp target
  {
    int cells[64];
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
      cells[i] = i; // FAULT: `cells`
  }
}

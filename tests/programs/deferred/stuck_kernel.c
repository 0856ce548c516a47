// Nothing ever sets the flag, which is certain once the host waits.
// DEVICES: sim
int main(void) {
  int flag = 0;
#pragma omp target nowait map(flag)
  for (int seen = 0; !seen;) { // FAULT: deadlock
#pragma omp atomic read acquire
    seen = flag;
  }
#pragma omp taskwait
}

int v[128], total, first, second;
int main(void) {
  // Neighbouring bytes, shared inputs and atomics.
#pragma omp target data map(v, total)
  {
    for (int parity = 0; parity < 2; parity++) {
#pragma omp target teams distribute parallel for nowait map(total)
      for (int i = 2 + parity; i < 128; i += 2) {
        v[i] = v[0] + i;
#pragma omp atomic
        total += 1;
      }
    }
#pragma omp taskwait
  }
  // The kernel does not read the half that the host writes.
#pragma omp target nowait map(to: v) map(from: first) depend(in: v)
  first = v[2];
  v[100] = 0;
  // Dependences order a host task, and a region that runs on the host.
#pragma omp task depend(out: v)
  v[2] = 7;
#pragma omp target nowait map(to: v) map(from: second) depend(in: v)
  second = v[2];
#pragma omp target nowait if (0) depend(out: v)
  v[2] = 8;
#pragma omp taskwait
  return total != 126 || first != 2 || second != 7;
}

// Each block has its own chain of dependences, and all blocks share a counter atomically.
int main(void) {
  int v[4 * 50] = {0}, visits = 0;
#pragma omp target enter data map(alloc: v) map(to: visits)
  for (int step = 0; step < 2; step++)
    for (int start = 0; start < 4 * 50; start += 50) {
#pragma omp target update to(v[start:50]) nowait depend(inout: v[start])
      for (int pass = 0; pass < 2; pass++) {
#pragma omp target teams distribute parallel for map(visits) nowait depend(inout: v[start])
        for (int i = start; i < start + 50; i++) {
          v[i]++;
#pragma omp atomic
          visits++;
        }
      }
#pragma omp target update from(v[start:50]) nowait depend(inout: v[start])
    }
#pragma omp taskwait
#pragma omp target exit data map(delete: v) map(from: visits)
  return v[199] != 4 || visits != 800;
}

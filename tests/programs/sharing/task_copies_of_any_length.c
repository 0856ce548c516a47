// A task knows the size of its copy of a variable-length array, which `ferry check` asks it for.
#include <assert.h>

int main(int argc, char **argv) {
  int n = 7 + argc, values[n], out[8], sum = 0;
  for (int i = 0; i < n; i++) values[i] = i;
#pragma omp target teams distribute parallel for map(from: out) firstprivate(values)
  for (int i = 0; i < 8; i++) out[i] = values[i];
#pragma omp parallel num_threads(2) firstprivate(values)
#pragma omp single
  {
#pragma omp task firstprivate(values) shared(sum)
    sum = ++values[n - 1] + sizeof values;
#pragma omp taskwait
    assert(values[n - 1] == 7);
  }
  assert(out[5] == 5 && sum == 40);
}

int main(void) {
  int first = 0, second[1] = {0};
#pragma omp target map(from: first) nowait depend(out: first)
  first = 2;
#pragma omp target map(to: first) nowait depend(in: first)
  second[0] = first + 1;
#pragma omp taskwait
  return second[0] != 3;
}

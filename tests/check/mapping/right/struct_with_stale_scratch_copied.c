struct solver { int size, scratch[32]; };
int main(void) {
  struct solver solver = {32}, saved;
  int last = 0;
#pragma omp target map(to: solver) map(from: last)
  {
    for (int i = 0; i < solver.size; i++)
      solver.scratch[i] = i + 1;
    last = solver.scratch[31];
  }
  saved = solver;
  return saved.size != last;
}

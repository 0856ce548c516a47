int main(int count, char **) {
  int v[4] = {0};
#pragma omp target map(to: v) if (count < 0) nowait
  v[0] = 1;
#pragma omp taskwait
#pragma omp target update to(v) if (count < 0) nowait
#pragma omp target
  v[1] = v[0];
  return v[1] != 1;
}

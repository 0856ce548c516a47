int main(void) {
  int a[1] = {0}, b[1] = {0}, c[1] = {0}, d[1] = {0}, sum = 0;
#pragma omp target nowait depend(out: a)
  a[0] = 1;
#pragma omp target nowait depend(in: a) depend(out: b)
  b[0] = a[0] + 1;
#pragma omp task depend(in: b) shared(sum, a, b) if (0)
  sum += a[0] + b[0];
#pragma omp taskgroup
  {
#pragma omp target nowait
    c[0] = 3;
  }
  sum += c[0];
#pragma omp parallel num_threads(4)
  {
#pragma omp single
#pragma omp target nowait
    d[0] = 4;
#pragma omp atomic
    sum += d[0];
  }
  return sum < 10;
}

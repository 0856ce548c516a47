// SAYS: or order the two with `depend`
int main(void) {
  int v[100], sum = 0;
#pragma omp target data map(alloc: v)
  {
    for (int i = 0; i < 100; i++) v[i] = i;
#pragma omp target update to(v) nowait
#pragma omp target map(sum)
    sum = v[7]; // FINDS: data-race
  }
#pragma omp taskwait
  return sum != 7;
}

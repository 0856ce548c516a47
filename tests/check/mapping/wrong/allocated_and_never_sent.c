int main(void) {
  int v[64] = {1}, first = 0;
#pragma omp target enter data map(alloc: v)
#pragma omp target map(from: first)
  first = v[0]; // FINDS: uninitialized-read
#pragma omp target exit data map(delete: v)
  return first != 1;
}

// SAYS: add `#pragma omp target update to(v)` before line 8
int main(void) {
  int v[8], seen;
#pragma omp target data map(alloc: v)
  {
    for (int i = 0; i < 8; i++)
      v[i] = i;
#pragma omp target map(from: seen)
    seen = v[3]; // FINDS: uninitialized-read
  }
  return seen != 3;
}

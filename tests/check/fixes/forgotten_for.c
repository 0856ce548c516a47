// SAYS: write `parallel for` at line 4
int main(void) {
  int v[100] = {0};
#pragma omp target parallel map(tofrom: v)
  for (int i = 0; i < 100; i++)
    v[i] += i; // FINDS: data-race
  return v[99] != 99;
}

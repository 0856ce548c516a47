// SAYS: add `lastprivate(last)` at line 7
// SAYS: add `private(twice)` at line 7
int main(void) {
  int last = 0, twice, v[100];
#pragma omp target map(tofrom: last) map(from: v)

#pragma omp parallel for shared(v, twice)
  for (int i = 0; i < 100; i++) {
    twice = 2 * i; // FINDS: data-race
    v[i] = twice;
    last = i; // FINDS: data-race
  }
}

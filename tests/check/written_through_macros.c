// A macro has other uses, so its text is not edited.
// SAYS: write `map(tofrom: v)`
#define OFFLOAD _Pragma("omp target map(from: v)")
int main(void) {
  int v[4] = {0};
  OFFLOAD
  v[0]++; // FINDS: uninitialized-read
}

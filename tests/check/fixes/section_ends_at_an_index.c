// SAYS: map `v[8:8]`
int main(void) {
  int v[16] = {0}, last = 15;
#pragma omp target map(tofrom: v[8:last]) // FINDS: out-of-bounds
  v[15] = 1;
  return v[15] != 1;
}

int main(void) {
  int v[4] = {0};
#pragma omp target update to(v) // FINDS: redundant-transfer
}

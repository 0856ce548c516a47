// SAYS: `v` is not mapped, so this update does nothing
int main(void) {
  int v[8] = {0};
#ifdef FIXED
#pragma omp target enter data map(to: v)
#endif
#pragma omp target update from(v) // FINDS: redundant-transfer
}

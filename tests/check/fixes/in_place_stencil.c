// SAYS: must not depend on each other
int main(void) {
  int v[100] = {1}, old[100] = {1};
#pragma omp target teams distribute parallel for
  for (int i = 1; i < 100; i++)
#ifdef FIXED
    v[i] = old[i - 1];
#else
    v[i] = v[i - 1]; // FINDS: data-race
#endif
}

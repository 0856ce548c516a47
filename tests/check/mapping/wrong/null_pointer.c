// A pointer that was never given an array is null on the device too.
int main(void) {
  int *v = 0;
#pragma omp target
  v[3] = 1; // FINDS: unmapped-access
}

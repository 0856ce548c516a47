// SAYS: use `target teams distribute parallel for`
static char v[100000];
int main(void) {
#pragma omp target parallel for map(from: v) // FINDS: idle-threads
  for (int i = 0; i < 100000; i++)
    v[i] = 1;
}

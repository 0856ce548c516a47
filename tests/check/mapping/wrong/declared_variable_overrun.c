#pragma omp declare target
int table[16];
#pragma omp end declare target
int main(void) {
  int count = 17;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++)
    table[i] = i; // FINDS: out-of-bounds
}

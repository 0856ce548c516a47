// The copy back would overwrite the stack, and the kernel's own overrun is the same mistake.
static void clear(int *v, int count) {
#pragma omp target teams distribute parallel for map(from: v[0:count]) // FINDS: out-of-bounds
  for (int i = 0; i < count; i++)
    v[i] = 0;
}
int main(void) {
  int v[100];
  clear(v, 4000);
  return v[99];
}

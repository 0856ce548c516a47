// The callee does not know whose array it has, so only the bytes after the array can tell.
static void fill(int *v, int count) {
  for (int i = 0; i < count; i++)
    v[i] = i; // FINDS: out-of-bounds
}
int main(void) {
  int last = 0, count = 9;
#pragma omp target map(from: last)
  {
    int small[8];
    fill(small, count);
    last = small[7];
  }
  return last != 7;
}

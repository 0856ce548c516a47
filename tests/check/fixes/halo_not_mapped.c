// SAYS: map `in[0:10]` at line 4
int main(void) {
  int in[10] = {1}, out[10] = {0};
#pragma omp target teams distribute parallel for map(to: in[1:8])
  for (int i = 1; i < 9; i++)
    out[i] = in[i - 1] + in[i + 1]; // FINDS: out-of-bounds
  return out[1] != 1;
}

// A stencil needs the element before its first.
int main(void) {
  int in[64] = {0}, out[64];
#pragma omp target teams distribute parallel for map(to: in[1:63]) map(from: out[1:63])
  for (int i = 1; i < 64; i++)
    out[i] = in[i - 1]; // FINDS: out-of-bounds
}

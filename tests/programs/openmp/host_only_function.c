static int on_host(int x) { return x + 1; }
#pragma omp declare target enter(on_host) device_type(host)

int main(void) {
  int v[64];
#pragma omp target teams distribute parallel for map(from: v)
  for (int i = 0; i < 64; i++)
    v[i] = on_host(i); // ERROR: which has `device_type(host)`
  return v[0];
}

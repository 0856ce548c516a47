// SAYS: `is_device_ptr` is for addresses from
int main(void) {
  int v[4] = {0}, *p = v;
#ifdef FIXED
#pragma omp target map(p[0:4])
#else
#pragma omp target is_device_ptr(p)
#endif
  p[1] = 2; // FINDS: unmapped-access
  return v[1] != 2;
}

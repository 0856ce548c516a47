// A device address dies with its mapping.
int main(void) {
  int v[8] = {0}, *p = v, *kept;
#pragma omp target data map(p[0:8]) use_device_ptr(p)
  kept = p;
#pragma omp target is_device_ptr(kept)
  kept[0] = 1; // FINDS: unmapped-access
}

void twice(int n, double *v) {
#pragma omp target teams distribute parallel for map(v[:n])
  for (int i = 0; i < n; i++) v[i] *= 2;
}

struct list { int n; double *v; };

void increment(struct list *list) {
#pragma omp target map(alloc: list[:1])
  for (int i = 0; i < list->n; i++) list->v[i]++;
}

double first(const double *on_device) {
  double value;
#pragma omp target is_device_ptr(on_device) map(from: value)
  value = *on_device;
  return value;
}

// Inside a data construct, the host's copy stays as it was until something copies it back.
#include <iostream>
#include <omp.h>
#include <vector>

struct list { int n; double *v; };
extern "C" void twice(int n, double *v), increment(list *);
extern "C" double first(const double *on_device);

int main() {
  std::vector<double> values{1, 2, 3};
  double *v = values.data();
  std::cout << omp_get_num_devices();
#pragma omp target data map(v[:3]) use_device_ptr(v)
  {
    twice(3, values.data());
    std::cout << ' ' << values[2] << ' ' << first(v);
  }
  list whole{3, v};
#pragma omp target enter data map(to: whole.n, whole.v, whole.v[:3])
#pragma omp target enter data map(to: v[:3])
  increment(&whole);
  std::cout << ' ' << v[2];
#pragma omp target update from(v[2:1]) nowait depend(out: v)
#pragma omp taskwait
  std::cout << ' ' << v[1] << ' ' << v[2];
#pragma omp target exit data map(release: v[:3])
#pragma omp target exit data map(from: whole.n, whole.v, whole.v[:3])
  std::cout << ' ' << whole.v[1] << ' ' << omp_target_is_present(v, 0) + omp_target_is_present(&whole, 0) << '\n';
}

// `iterator` in `depend` orders a task with those that it names, and with no others.
#include <assert.h>
#include <omp.h>

static int total(int n, int *parts) {
  int sum = 0, *result = &sum;
  for (int i = 0; i < n; i++) {
#pragma omp task depend(out: parts[i])
    parts[i] = i + 1;
  }
#pragma omp task depend(iterator(i = 0:n), in: parts[i]) depend(out: sum) shared(sum)
  for (int i = 0; i < n; i++) sum += parts[i];
#pragma omp taskwait depend(iterator(i = 0:0), in: parts[i])
#pragma omp taskwait depend(iterator(i = 0:1), in: result[i])
  return sum;
}

int main(int argc, char **argv) {
  int parts[40], n = 39 + argc, is_released = 0, on_device = 0, other;
  omp_depend_t objects[40];
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    assert(total(n, parts) == 820);

    // Only the second task lets the first one end, so it must not wait for it.
    omp_event_handle_t event;
#pragma omp task depend(out: other) detach(event)
    other = 1;
#pragma omp task depend(iterator(i = 0:n), inout: parts[i])
    is_released = 1, omp_fulfill_event(event);
#pragma omp task depend(iterator(i = 0:0), out: parts[i])
    ;
#pragma omp taskwait

    for (int i = 0; i < n; i++) {
#pragma omp depobj(objects[i]) depend(inout: parts[i])
#pragma omp target nowait map(parts[i:1]) depend(iterator(j = i:i + 1), out: parts[j])
      parts[i] *= 2;
    }
#pragma omp target nowait map(to: parts) map(on_device) depend(iterator(i = 0:n), depobj: objects[i]) depend(out: on_device)
    for (int i = 0; i < n; i++) on_device += parts[i];
#pragma omp taskwait depend(in: on_device)
    assert(on_device == 1640);
  }
#pragma omp target map(on_device, parts)
  on_device = total(n, parts);
  assert(is_released && on_device == 820);
}

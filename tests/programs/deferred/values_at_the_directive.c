// A deferred construct uses the values that its thread had when it met the directive.
// ENV: FERRY_SIM_DEVICES=2
#include <assert.h>
#include <omp.h>
#include <stdint.h>
enum { COUNT = 200 };
typedef struct { _Alignas(64) int value; } Wide;
typedef struct { int length, *items; } List;
#pragma omp declare mapper(List list) map(list, list.items[:list.length])

static void start(int *result, int index) {
  int row[index % 7 + 1];
  Wide wide = {index};
  row[index % 7] = index;
#pragma omp target nowait firstprivate(row, wide) map(from: result[index:1]) if (index % 5)
  result[index] = index + row[index % 7] + wide.value + (uintptr_t)&wide % 64;
  row[index % 7] = wide.value = -1;
}

int main(void) {
  int results[COUNT], places[COUNT], devices = omp_get_num_devices() + 1;
  for (int i = 0; i < COUNT; i++) start(results, i);
  for (int i = 0; i < COUNT; i++) {
    omp_set_default_device(i % devices);
#pragma omp target nowait map(from: places[i])
    places[i] = omp_get_device_num();
  }
  omp_set_default_device(0);
  int items[] = {1, 2, 3};
  List list = {3, items};
#pragma omp target nowait map(list)
  list.items[2] += list.length;
#pragma omp taskwait
  for (int i = 0; i < COUNT; i++) assert(results[i] == 3 * i && places[i] == i % devices);
  assert(items[2] == 6);
}

// `link` variables, device addresses and device numbers, on each of two devices.
// ENV: FERRY_SIM_DEVICES=2
// DEVICES: sim
#include <assert.h>
#include <omp.h>

int linked[4];
#pragma omp declare target link(linked)
static void bump(int at) { linked[at]++; }

int main(void) {
  assert(omp_get_num_devices() == 2);
  for (int device = 0; device < 2; device++) {
    linked[1] = 10;
#pragma omp target device(device) map(linked)
    bump(1);
#pragma omp target device(device)
    linked[1] *= 2, bump(1);
    assert(linked[1] == 23);

    int numbers[2] = {-1, -1};
#pragma omp target data device(device) map(from: numbers)
#pragma omp target data device(device) use_device_addr(numbers)
#pragma omp target device(device) has_device_addr(numbers)
    numbers[0] = omp_get_device_num(), numbers[1] = omp_get_num_devices();
    assert(numbers[0] == device && numbers[1] == 2);
  }
}

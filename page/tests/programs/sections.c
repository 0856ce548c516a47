#include <omp.h>
#include <stdio.h>

struct body {
  int id;
  float at[40];
  short *marks;
};

int main(int count, char **arguments) {
  int a[100], filled[8] = {0}, table[5][3] = {[2] = {6, 7, 8}}, rows[count + 3][count + 1];
  short marks[9] = {[4] = 44};
  struct body body = {1, {[30] = 2.5}, marks};
  for (int i = 0; i < 100; i++)
    a[i] = i;
  rows[1][0] = 3;
#pragma omp target data map(a[50:10], table[2:2][0:3], body.at[30:4], rows[1:1][:count + 1]) map(from: filled)
  {
#pragma omp target
    for (int i = 0; i < 8; i++)
      filled[i] = -1;
#pragma omp target update from(a[57:2])
    a[59] = 0;
    sscanf("9", "%d", &table[3][1]);
  }
#pragma omp target enter data map(to: body.marks[4:2])
  int device = omp_get_default_device();
  long given[2] = {10, 20}, *block = omp_target_alloc(32, device);
  omp_target_memcpy(block, given, 16, 8, 0, device, omp_get_initial_device());
#pragma omp target is_device_ptr(block) nowait
  block[0] = -1;
#pragma omp taskwait
  omp_target_free(block, device);
}

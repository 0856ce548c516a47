// Every reason for which a construct can have an item.
#include <omp.h>
#include <stdio.h>

struct list { int count, *items; };
struct boxed { int *items; };
#pragma omp declare mapper(struct boxed box) map(box, box.items[0:1])

int linked[2], resident[2];
#pragma omp declare target link(linked) to(resident)

int main(void) {
  int scalar = 1, array[4] = {0}, table[4] = {0}, sum = 0, *pointer = array, *null = 0;
  struct list list = {4, table};
  struct boxed boxes[3] = {{&table[0]}, {&table[1]}, {&table[2]}};

  printf("before\n");
#pragma omp target firstprivate(table)
  printf("in the kernel: %d\n", array[0] + scalar + *pointer + table[0] + linked[0] + !null);
  printf("after\n");

#pragma omp target teams distribute parallel for reduction(+: sum) defaultmap(to: scalar) num_teams(1)
  for (int i = 0; i < 4; i++)
    sum += scalar;

#pragma omp target map(to: list.count, list.items) map(from: list.items[0:4])
  list.items[0] = list.count;

#pragma omp target data map(to: list) map(list.items[0:4])
#pragma omp target map(to: boxes)
  boxes[0].items[0] = 1;

#pragma omp target enter data map(alloc: array)
#pragma omp target data map(always, to: array[1:2]) use_device_ptr(pointer)
  omp_target_memcpy(pointer, table, sizeof table, 0, 0, omp_get_default_device(), omp_get_initial_device());
#pragma omp target update to(resident) from(table)
#pragma omp target exit data map(delete: array)
}

#include <omp.h>
int main(void) {
  int a[8] = {1, 2}, b[8] = {0}, sum = 0, *block = omp_target_alloc(2 * sizeof a, 0);
  omp_target_associate_ptr(a, block, sizeof a, sizeof a, 0);
#pragma omp target update to(a)
#pragma omp target
  a[2] = a[0] + a[1];
  omp_target_disassociate_ptr(a, 0);
  omp_target_associate_ptr(b, block, sizeof b, sizeof b, 0);
#pragma omp target map(tofrom: sum)
  sum = b[0] + b[2];
#pragma omp target update from(b)
  omp_target_disassociate_ptr(b, 0);
  omp_target_free(block, 0);
  return sum != 4 || b[2] != 3;
}

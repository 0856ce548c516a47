// A block that may outlive the code that allocates it stays on the heap.
// DEVICE-MALLOC: nothing else lasts from one kernel to the next
#include <assert.h>
#include <omp.h>

static int *made(int value) {
  int *cell = omp_alloc(sizeof(int), omp_default_mem_alloc);
  *cell = value;
  return cell;
}

static int *kept_if_odd(int value) {
  int *cell = omp_alloc(sizeof(int), omp_default_mem_alloc);
  *cell = value;
  if (value % 2)
    return cell;
  omp_free(cell, omp_default_mem_alloc);
  return 0;
}

int main(int argc, char **argv) {
  int *cells[8], sum = 0;
#pragma omp target data map(alloc: cells)
  {
#pragma omp target
    {
      cells[0] = made(1), cells[1] = made(2), cells[2] = kept_if_odd(3), cells[3] = kept_if_odd(5);
      // Only the last of these is freed here.
      int *cell;
      for (int i = 4; i < 8; i++) {
        cell = omp_alloc(sizeof(int), omp_default_mem_alloc);
        *cell = 10 * i, cells[i] = cell;
      }
      omp_free(cell, omp_default_mem_alloc);
      // This one is freed by another name, and the pointer is null by the time that it is passed.
      int *first = omp_alloc(argc, omp_default_mem_alloc), *other = first;
      first = 0;
      omp_free(first, omp_default_mem_alloc), omp_free(other, omp_default_mem_alloc);
    }
#pragma omp target map(sum)
    for (int i = 0; i < 7; i++)
      sum += *cells[i], omp_free(cells[i], omp_default_mem_alloc);
  }
  assert(sum == 161);

  omp_alloctrait_t hints[] = {{omp_atk_preferred_device, 0}, {omp_atk_alignment, 4096}, {omp_atk_target_access, omp_atv_single}};
  omp_allocator_handle_t hinted = omp_init_allocator(omp_default_mem_space, 3, hints);
  void *page = omp_alloc(1, hinted);
  assert(hinted != omp_null_allocator && (unsigned long)page % 4096 == 0);
  omp_free(page, hinted), omp_destroy_allocator(hinted);
}

// Loops that were cut into blocks for a cache are spread, unless their blocks or rows overlap.
#include "compare.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { SLICE = 700, DEPTH = 17 };
static int side;

#define BLOCKS(start, end, by) for (int start = 0; start < end; start += by)
#define WITHIN(index, start, length, end) for (int index = start; index < MIN(start + length, end); index++)
#define STEP(at) a[i * SLICE + at] = 3 * a[i * SLICE + at] + j + k

KERNEL(blocks_of_columns) {
  OUTER BLOCKS(kk, n, 2) for (int j = 0; j < DEPTH; j++) WITHIN(k, kk, 2, n) STEP(j * n + k);
}

KERNEL(blocks_of_any_length) {
  int by = side;
  OUTER BLOCKS(kk, n, by) for (int j = 0; j < DEPTH; j++) WITHIN(k, kk, by, n) STEP(j * n + k);
}

KERNEL(blocks_both_ways) {
  int by = side, depth = DEPTH;
  OUTER BLOCKS(jj, depth, by) BLOCKS(kk, n, by) WITHIN(j, jj, by, depth) WITHIN(k, kk, by, n) STEP(j * n + k);
}

KERNEL(blocks_overlap) {
  OUTER BLOCKS(kk, n, 2) for (int j = 0; j < DEPTH; j++) WITHIN(k, kk, 3, n) STEP(j * n + k);
}

KERNEL(rows_overlap) {
  OUTER BLOCKS(kk, n, 2) for (int j = 0; j < DEPTH; j++) WITHIN(k, kk, 2, n) STEP(j * (n - 3) + k);
}

KERNEL(last_block_is_long) {
  OUTER BLOCKS(kk, n, 2) for (int j = 0; j < DEPTH; j++) WITHIN(k, kk, 2, n + 1) STEP(j * n + k);
}

KERNEL(reads_the_next_block) {
  OUTER BLOCKS(kk, n, 2) WITHIN(k, kk, 2, n) a[i * SLICE + k] += a[i * SLICE + k + 1];
}

KERNEL(blocked_and_whole) {
  OUTER {
    BLOCKS(kk, n, 2) WITHIN(k, kk, 2, n) a[i * SLICE + k] += k;
    for (int k = 0; k < n; k++) a[i * SLICE + k] *= 3;
  }
}

int main(void) {
  Kernel *kernels[] = {blocks_of_columns, blocks_of_any_length, blocks_both_ways,     blocks_overlap,
                       rows_overlap,      last_block_is_long,   reads_the_next_block, blocked_and_whole};
  int shapes[][2] = {{40, 2}, {37, 16}, {5, 1}, {0, 4}};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    for (int shape = 0; shape < sizeof shapes / sizeof *shapes; shape++)
      side = shapes[shape][1], compare(kernels[kernel], 2, shapes[shape][0], 0, -1);
}

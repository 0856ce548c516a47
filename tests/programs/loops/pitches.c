// A nest whose pitches are other variables than its lengths is spread if its rows turn out to be apart.
#include "compare.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { SLICE = 700, DEPTH = 17 };
static int pitch;

#define FOR(index, count) for (int index = 0; index < count; index++)
#define STEP(at) a[i * SLICE + at] = 3 * a[i * SLICE + at] + j + k

KERNEL(padded) {
  int p = pitch;
  OUTER FOR(j, DEPTH) FOR(k, n) STEP(j * p + k);
}

KERNEL(by_columns) {
  int p = pitch;
  OUTER FOR(j, n) FOR(k, DEPTH) STEP(k * p + j);
}

KERNEL(neighbours) {
  int p = pitch;
  OUTER FOR(j, DEPTH) FOR(k, n) a[i * SLICE + j * p + k] = 3 * a[i * SLICE + j * p + k + 1] + j;
}

KERNEL(backwards) {
  int p = pitch;
  OUTER FOR(j, DEPTH) for (int k = n - 1; k >= 0; k--) STEP(j * p + k);
}

KERNEL(fixed_pitch) {
  OUTER FOR(j, DEPTH) FOR(k, n) STEP(j * 20 + k);
}

KERNEL(unsigned_indices) {
  unsigned p = pitch, length = n;
  OUTER for (unsigned j = 0; j < DEPTH; j++) for (unsigned k = 0; k < length; k++) STEP(j * p + k);
}

KERNEL(several_inner_loops) {
  int p = pitch;
  OUTER FOR(j, DEPTH) {
    FOR(k, n) STEP(j * p + k);
    FOR(k, n) STEP(j * p + k);
  }
}

KERNEL(rows_of_teams) {
  int p = pitch;
  TEAMS FOR(j, DEPTH) {
#pragma omp parallel for
    FOR(k, n) STEP(j * p + k);
  }
}

KERNEL(blocks) {
  int p = pitch;
  OUTER FOR(j, DEPTH) for (int k = i; k < MIN(i + 20, n); k++) STEP(j * p + k);
}

KERNEL(clamped_start) {
  int p = pitch;
  OUTER FOR(j, DEPTH) for (int k = i - 1 > 0 ? i - 1 : 0; k < n; k++) STEP(j * p + k);
}

// These lengths are right only modulo 2^32.
KERNEL(wrapped_length) {
  int p = pitch;
  unsigned low = 0x7ffffffa, high = low + n;
  OUTER {
    int length = high - low;
    FOR(j, DEPTH) FOR(k, length) STEP(j * p + k);
  }
}

KERNEL(truncated_length) {
  int p = pitch;
  long packed = (1l << 61) + n;
  OUTER FOR(j, DEPTH) FOR(k, (int)packed) STEP(j * p + k);
}

int main(void) {
  Kernel *kernels[] = {padded,           by_columns,          neighbours,    backwards, fixed_pitch,
                       unsigned_indices, several_inner_loops, rows_of_teams, blocks,
                       clamped_start,    wrapped_length,      truncated_length};
  int shapes[][2] = {{20, 33}, {20, 21}, {20, 20}, {21, 20}, {33, 5}, {20, 0}, {0, 20}};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    for (int shape = 0; shape < sizeof shapes / sizeof *shapes; shape++)
      pitch = shapes[shape][1], compare(kernels[kernel], 2, shapes[shape][0], 0, -1);
}

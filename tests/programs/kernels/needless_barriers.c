// Barriers between loops in which each thread keeps to its own elements may go; no other may.
// The kernels of the `free_` functions must run no barrier, and the others at least one.
// DEVICES: sim driver gpu
#include <assert.h>
#include <omp.h>
enum { ROWS = 3, WIDTH = 256, ALL = ROWS * WIDTH, THREADS = 64 };

#define EACH_ROW                                                                                           \
  _Pragma("omp target teams distribute thread_limit(THREADS) map(a[0:2 * ALL])") for (int r = 0; r < ROWS; r++)
#define EACH(c, count) _Pragma("omp parallel for") for (int c = 0; c < (count); c++)

// The second loop adds to the upper half of `a` what the first wrote in the lower half, at `index`.
#define FILL_THEN_READ(name, width, index)                                                                 \
  void name(int *a, int n, int shift) {                                                                    \
    EACH_ROW {                                                                                             \
      int *row = a + r * WIDTH;                                                                            \
      EACH(c, width) row[c] = r * WIDTH + c;                                                               \
      EACH(c, width) row[ALL + c] = row[index];                                                            \
    }                                                                                                      \
    for (int r = 0; r < ROWS; r++)                                                                         \
      for (int c = 0; c < (width); c++)                                                                    \
        assert(a[ALL + r * WIDTH + c] == r * WIDTH + (index));                                             \
  }

FILL_THEN_READ(free_same_element, WIDTH, c)
FILL_THEN_READ(free_whole_team_away, WIDTH, (c + THREADS) % WIDTH)
FILL_THEN_READ(kept_neighbour, WIDTH, (c + 1) % WIDTH)
FILL_THEN_READ(kept_next_warp, WIDTH, c ^ 32)
FILL_THEN_READ(kept_mirror, WIDTH, WIDTH - 1 - c)
FILL_THEN_READ(kept_one_element, WIDTH, WIDTH - 1)
FILL_THEN_READ(kept_shift_at_run_time, WIDTH, c < 128 ? c + shift : c)
FILL_THEN_READ(kept_mirror_at_run_time, n, n - 1 - c)
FILL_THEN_READ(kept_half_stride, n, n / 2 + c / 2)

void free_length_at_run_time(int *a, int n) {
#pragma omp target thread_limit(THREADS) map(a[0:n])
  {
    EACH(c, n) a[c] = c;
    EACH(c, n) a[c] *= 3;
  }
  for (int c = 0; c < n; c++)
    assert(a[c] == 3 * c);
}

void kept_other_width(int *a) {
#pragma omp target thread_limit(THREADS) map(a[0:2 * THREADS])
  {
    EACH(c, THREADS) a[c] = 0;
    EACH(c, THREADS)((char *)a)[3 * THREADS + c] = 1;
  }
  assert(a[3 * THREADS / 4 - 1] == 0 && a[3 * THREADS / 4] == 0x01010101 && a[THREADS - 1] == 0x01010101);
}

// The addresses are spelt alike on both sides of the barrier, but `step` has moved on.
void kept_moving_window(int *a, int steps) {
  for (int c = 0; c < ALL; c++)
    a[c] = 1;
#pragma omp target parallel thread_limit(THREADS) num_threads(THREADS) map(a[0:ALL])
  for (int step = 0; step < steps; step++) {
    int *own = a + 32 * step + omp_get_thread_num();
    *own = 10 * *own + step + 1;
#pragma omp barrier
  }
  assert(a[32] == 112 && a[64] == 123);
}

// Threads leave the first loop at different times, so `start` is not one value.
void kept_after_uneven_loop(int *a) {
  for (int c = 0; c < THREADS; c++)
    a[ALL + c] = 2 * (THREADS - 1 - c);
#pragma omp target thread_limit(THREADS) map(a[0:2 * ALL])
#pragma omp parallel
  {
    int limit = a[ALL + omp_get_thread_num()], start = 0, id = omp_get_thread_num();
    while (start * start < limit * limit)
      start += 2;
    a[start + id] = id;
#pragma omp barrier
    a[start + id + 128] = id ? a[start + id + 1] : -1;
#pragma omp barrier
#pragma omp single
    for (int id = 1; id < omp_get_num_threads(); id++)
      assert(a[2 * (THREADS - 1) - id + 128] == id - 1);
  }
}

void kept_two_names(int *a, int *b) {
#pragma omp target thread_limit(THREADS) map(a[0:WIDTH])
  {
    EACH(c, THREADS) a[c] = c;
    EACH(c, 32) a[128 + c] = b[c];
  }
  assert(a[128] == 32 && a[128 + 31] == 63);
}

// No team array is left in this kernel: each element belongs to one thread.
void free_own_elements(int *a, int turns) {
  EACH_ROW {
    int sums[2 * THREADS];
    EACH(c, 2 * THREADS) sums[c] = c;
    for (int turn = 0; turn < turns; turn++) {
      EACH(c, 2 * THREADS) sums[c] = 2 * sums[c] + r;
    }
    EACH(c, 2 * THREADS) a[r * WIDTH + c] = sums[c];
  }
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < 2 * THREADS; c++)
      assert(a[r * WIDTH + c] == (c << turns) + r * ((1 << turns) - 1));
}

#define THROUGH_TEAM_ARRAY(name, index)                                                                    \
  void name(int *a) {                                                                                      \
    EACH_ROW {                                                                                             \
      int values[THREADS];                                                                                 \
      EACH(c, THREADS) values[c] = r + c;                                                                  \
      EACH(c, THREADS) a[r * WIDTH + c] = values[c] + values[index];                                       \
    }                                                                                                      \
    for (int r = 0; r < ROWS; r++)                                                                         \
      for (int c = 0; c < THREADS; c++)                                                                    \
        assert(a[r * WIDTH + c] == 2 * r + c + (index));                                                   \
  }

THROUGH_TEAM_ARRAY(kept_anothers_element, THREADS - 1 - c)
THROUGH_TEAM_ARRAY(kept_common_element, c | 33)
THROUGH_TEAM_ARRAY(kept_moving_element, (c + 32 * r) % THREADS)

int a[2 * ALL];

int *cleared(void) {
  for (int i = 0; i < 2 * ALL; i++)
    a[i] = -1;
  return a;
}

int main(void) {
  void (*const copiers[])(int *, int, int) = {
      free_same_element, free_whole_team_away,   kept_neighbour,          kept_next_warp,  kept_mirror,
      kept_one_element,  kept_shift_at_run_time, kept_mirror_at_run_time, kept_half_stride};
  for (int i = 0; i < sizeof copiers / sizeof *copiers; i++)
    copiers[i](cleared(), 200, 40);
  free_length_at_run_time(cleared(), 700);
  kept_other_width(cleared());
  kept_moving_window(cleared(), 3);
  kept_after_uneven_loop(cleared());
  kept_two_names(cleared(), a + 32);
  free_own_elements(cleared(), 3);
  kept_anothers_element(cleared());
  kept_common_element(cleared());
  kept_moving_element(cleared());
}

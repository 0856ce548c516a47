// A plain loop is spread whether it counts by a pointer, by a variable's step, or inside its test.
#include "compare.h"

static int step;

#define ROWS_OF(to, from) long *to = a + i * COLUMNS, *from = b + i * COLUMNS
#define AT(j) a[i * COLUMNS + (j)] += 3 * b[i * COLUMNS + (j)] + (j)

KERNEL(below_the_end) {
  OUTER {
    ROWS_OF(to, from);
    for (long *end = to + n; to < end; to++) *to += 3 * *from++;
  }
}

KERNEL(up_to_the_end) {
  OUTER {
    ROWS_OF(to, from), *end = from + n;
    while (from != end) *to++ += 3 * *from++;
  }
}

KERNEL(back_to_the_start) {
  OUTER {
    ROWS_OF(to, from);
    for (long *at = to + n; at > to; at -= 2) *at += from[1];
  }
}

KERNEL(pointer_is_used_after) {
  OUTER {
    ROWS_OF(to, from), *at = to;
    for (; at <= to + n; at += 3) *at += 1;
    to[COLUMNS - 1] = at - to;
  }
}

KERNEL(pointers_into_a_private_array) {
  OUTER {
    long own[4] = {i, n}, sum = 0;
    for (long *at = own; at != own + 4; at++) sum = 5 * sum + *at;
    for (int j = 0; j < n; j++) AT(j) + sum;
  }
}

KERNEL(counts_down_in_its_test) {
  OUTER {
    ROWS_OF(to, from);
    int left = n;
    while (left--) *to++ += 3 * *from++ + left;
  }
}

KERNEL(unsigned_countdown) {
  OUTER for (size_t j = n; j-- > 0;) AT(j);
  OUTER for (unsigned j = n; j--;) AT(j);
  OUTER for (unsigned j = n; j; j--) AT(j);
}

KERNEL(steps_before_its_test) {
  OUTER for (int j = n; --j >= 0;) AT(j);
  OUTER for (int j = -1; ++j < n;) AT(j);
  OUTER for (int j = 0; j++ < n;) AT(j);
}

KERNEL(counter_is_used_after) {
  OUTER {
    int j = n;
    while (j-- > 2) AT(j);
    a[i * COLUMNS + COLUMNS - 1] = j;
  }
}

KERNEL(variable_step) {
  int by = step;
  OUTER for (int j = 1; j < n; j += by) AT(j);
  OUTER for (long j = n; j >= 0; j -= by) AT(j);
}

KERNEL(followers_by_variable_steps) {
  int by = step - 1;
  OUTER {
    ROWS_OF(to, from);
    int at = 0;
    for (int j = i % 3; j < n / 2; j++) {
      at += by;
      if (j % 5) *to += from[at];
      to += by;
    }
  }
}

KERNEL(wraps_to_its_end) {
  size_t back = -step;
  OUTER for (size_t j = n - 1; j < n; j += back) AT(j);
}

KERNEL(step_changes) {
  OUTER for (int j = 0, by = 1; j < n; j += by) AT(j), by = 1 + j % 2;
}

// Only one thread has iterations, so only that one may store the count.
KERNEL(follower_is_shared) {
  TEAMS {
    int count = 0;
#pragma omp parallel for
    for (int t = 0; t < 64; t++)
      for (int j = 0, length = t == 9 * i ? n : 0; j < length; j++) a[i * COLUMNS + j] = count++;
    for (int j = 0; j < n; j++) a[i * COLUMNS + j] += count;
  }
}

int main(void) {
  Kernel *kernels[] = {below_the_end,           up_to_the_end,      back_to_the_start,     pointer_is_used_after,
                       pointers_into_a_private_array, counts_down_in_its_test, unsigned_countdown,
                       steps_before_its_test,   counter_is_used_after, variable_step,
                       followers_by_variable_steps, wraps_to_its_end, step_changes, follower_is_shared};
  // The length, the step, and where the second array starts in the first. Rows never reach into each other.
  int cases[][3] = {{64, 1, -1}, {37, 3, -1}, {0, 2, -1}, {1, 1, -1}, {50, 2, 0}, {50, 2, 2}};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    for (int at = 0; at < sizeof cases / sizeof *cases; at++)
      step = cases[at][1], compare(kernels[kernel], 5, cases[at][0], 1, cases[at][2]);
}

// Barriers, written and implied, and data that threads only seem to share.
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
enum { N = 96, ROWS = 6, WIDE = 8000 };
static int out[ROWS][N];

#pragma omp declare target
static void double_all(int *v) {
#pragma omp for
  for (int i = 0; i < N; i++)
    v[i] *= 2;
}
#pragma omp end declare target

static void scan_in_a_tile(void) {
#pragma omp target teams distribute num_teams(2) thread_limit(N) map(from: out)
  for (int row = 0; row < ROWS; row++) {
    int tile[N];
#pragma omp parallel num_threads(N)
    {
      int me = omp_get_thread_num();
      tile[me] = 1;
      for (int step = 1; step < N; step *= 2) {
#pragma omp barrier
        int left = me >= step ? tile[me - step] : 0;
#pragma omp barrier
        tile[me] += left;
      }
#pragma omp barrier
      double_all(tile);
      out[row][me] = tile[N - 1 - me];
    }
  }
  assert(out[ROWS - 1][0] == 2 * N);
}

static void worksharing(void) {
  int first, second, sum = 0, last;
#pragma omp target parallel num_threads(40) map(from: first, second, last) map(sum, out)
  {
    int copy;
#pragma omp single copyprivate(copy)
    copy = first = 2;
#pragma omp sections
    {
#pragma omp section
      second = first + copy;
#pragma omp section
      out[0][0] = first;
    }
#pragma omp for schedule(dynamic, 3) reduction(+: sum) lastprivate(last)
    for (int i = 0; i < N; i++)
      sum += second, last = i;
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++)
      out[1][i] = sum + last;
    // OpenMP 5.2, 11.5.3: like static loops give each thread the same iterations.
#pragma omp for schedule(static)
    for (int i = 0; i < N; i++)
      out[1][i]++;
  }
  assert(out[1][5] == 4 * N + N);
}

// Too large for shared memory, and used again by each row and team.
static void large_and_allocated_scratch(void) {
#pragma omp target teams distribute num_teams(3) map(out)
  for (int row = 0; row < ROWS; row++) {
    double wide[WIDE];
    int *block = malloc(N * sizeof *block);
#pragma omp parallel for
    for (int i = 0; i < WIDE; i++)
      wide[i] = i;
#pragma omp parallel for num_threads(7)
    for (int i = 0; i < N; i++)
      block[i] = wide[WIDE - 1 - i];
    out[row][0] = block[N - 1];
    free(block);
  }
  assert(out[2][0] == WIDE - N);
}

static void neighbouring_bytes(void) {
  char text[3 * N];
  struct { char a, b; short c; } fields[N];
#pragma omp target teams distribute parallel for map(from: text, fields)
  for (int i = 0; i < 3 * N; i++) {
    text[i * 7 % (3 * N)] = 1;
    if (i % 3 == 0)
      fields[i / 3].a = 1;
    else if (i % 3 == 1)
      fields[i / 3].b = 2;
    else
      fields[i / 3].c = 3;
  }
  assert(text[5] + fields[9].b == 3);
}

// An inner region has one thread, and its barriers hold up nobody.
static void nested(void) {
#pragma omp target parallel for num_threads(5) map(out)
  for (int row = 0; row < ROWS; row++) {
#pragma omp parallel
    {
      double_all(out[row]);
#pragma omp barrier
#pragma omp single
      out[row][1] = row;
    }
  }
  assert(out[4][1] == 4);
}

int main(void) {
  scan_in_a_tile();
  worksharing();
  large_and_allocated_scratch();
  neighbouring_bytes();
  nested();
}

// What is certain without a run is a warning, and what only looks like it is none.
#include <stdlib.h>

int lost(void) {
  int answer = 0;
#pragma omp target
  answer = 42; // WARNING: the host never sees this write to `answer`
  return answer;
}

int scratch(void) {
  int i, v[4];
#pragma omp target map(from: v)
  for (i = 0; i < 4; i++)
    v[i] = i;
  for (i = 0; i < 4; i++)
    v[i]++;
  return i;
}

int silenced(void) {
  int answer = 0;
#pragma omp target
  answer = 42; // ferry: ignore lost-write
  return answer;
}

void contended(int n) {
  int sum = 0, last = 0;
#pragma omp target teams distribute parallel for map(tofrom: sum, last)
  for (int i = 0; i < n; i++) {
    sum += i; // WARNING: every iteration writes `sum`
    if (i == n - 1)
      last = i;
  }
#pragma omp target parallel for num_threads(1) map(tofrom: sum)
  for (int i = 0; i < n; i++)
    sum += i;
#pragma omp target parallel for schedule(static, 64) map(tofrom: sum)
  for (int i = 0; i < 4; i++)
    sum += i;
}

void unassigned(int *v, int step, int spare) {
#pragma omp target parallel for private(step, spare) map(from: v[0:8])
  for (int i = 0; i < 8; i++) {
    (void)spare;
    spare = i;
    v[i] = step * spare; // WARNING: `step` is private here
  }
}

void assigned_in_parts(int *v) {
  int row[3], sum, most;
  struct {
    int first, rest[2];
  } cell;
#pragma omp target teams distribute parallel for private(row, cell, sum, most) map(v[0:8])
  for (int i = 0; i < 8; i++)
    for (int round = 0; round < 2; round++) {
      for (int k = 0; k < 3; k++) {
        row[k] = i + k;
        sum = k ? sum + k : 0;
      }
      for (int k = 0; k < 1; k++)
        (&cell.first)[k] = i;
      v[i] += row[0] + row[1] + cell.first;
      most = most > v[i] ? most : v[i]; // WARNING: `most` is private here
    }
}

void too_long(void) {
  double *v = malloc(100 * sizeof *v), *grown = malloc(8);
  grown = realloc(grown, 800);
#pragma omp target enter data map(alloc: v[1:100], grown[0:100]) // WARNING: ends 8 bytes past its block
}

int main(void) { return scratch() != 4; }

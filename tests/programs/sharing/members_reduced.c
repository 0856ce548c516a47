// Sections of array members and of pointer members can be reduced, through `.` and `->`.
#include <assert.h>

struct stats {
  int count, bins[4];
  struct { double grid[2][3]; } inner;
  long *far;
};

static void fill(struct stats *s, int n) {
#pragma omp parallel reduction(+: s->bins[0:4])
#pragma omp for reduction(+: s->bins[1:2]) reduction(max: s->inner.grid[1][0:3])
  for (int i = 0; i < n; i++) {
    s->bins[1 + i % 2] += sizeof s->bins / sizeof(int);
    s->inner.grid[1][i % 3] = i > s->inner.grid[1][i % 3] ? i : s->inner.grid[1][i % 3];
  }
}

int main(void) {
  long far[5] = {0};
  struct stats s = {.count = 100, .far = far}, *p = &s;
#pragma omp target teams distribute parallel for reduction(+: s.bins[0:2], s.bins[3], s.far[1:4])
  for (int i = 0; i < s.count; i++)
    s.bins[i % 2]++, s.bins[3] += 2, s.far[1 + i % 4] += i;
  assert(s.bins[0] == 50 && s.bins[1] == 50 && s.bins[3] == 200 && far[1] == 1200 && far[4] == 1275);
#pragma omp target map(p[:1], p->far[:5])
#pragma omp teams distribute parallel for num_teams(3) reduction(+: p->far[:1], p->bins[2])
  for (int i = 0; i < p->count; i++)
    p->far[0]++, p->bins[2]++;
  assert(far[0] == 100 && s.bins[2] == 100 && s.far == far);
#pragma omp target map(s)
  fill(&s, 10);
  fill(&s, 20);
  assert(s.bins[1] == 110 && s.bins[2] == 160 && s.inner.grid[1][1] == 19);
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup task_reduction(+: s.bins[:4])
  for (int i = 0; i < 8; i++)
#pragma omp task in_reduction(+: s.bins[:4])
    s.bins[0] += i;
  assert(s.bins[0] == 78);

  // A kernel inside the construct maps the private copy, whose length was fixed at the start.
  struct stats t = {.count = 1};
  int length = 3;
#pragma omp parallel num_threads(2) reduction(+: t.bins[1:length])
  {
#pragma omp barrier
#pragma omp single
    length = 1000;
#pragma omp for
    for (int i = 0; i < 6; i++)
#pragma omp target
      t.bins[1 + i % 3] += i * t.count;
#pragma omp for reduction(+: t.bins[2:1])
    for (int i = 0; i < 4; i++)
#pragma omp target map(to: t)
      t.bins[2] += 100 * t.count;
  }
  assert(t.bins[0] == 0 && t.bins[1] == 3 && t.bins[2] == 405 && t.bins[3] == 7);
}

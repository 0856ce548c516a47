// Tasks copy and share by OpenMP's rules, obey their dependences, and are waited for, on both sides.
#include <assert.h>
#include <omp.h>

static long fibonacci(int n) {
  long a = 0, b = 0;
  if (n < 2)
    return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if(n > 5) final(n < 8)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

static int copies_and_shares(int length) {
  int of_team = 0, seen[8] = {0}, order = 1;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    int own = 5, line[length];
    struct { char tag; double value; } pair = {'p', 1.5};
    line[length - 1] = 7;
#pragma omp taskgroup
    for (int i = 0; i < 8; i++) {
#pragma omp task
      {
        seen[i] = own++ + line[length - 1]++ + (int)(2 * pair.value++) + i;
#pragma omp atomic
        of_team++;
      }
    }
    assert(own == 5 && line[length - 1] == 7 && pair.value == 1.5 && of_team == 8);
#pragma omp task depend(out: order)
    order += 1;
#pragma omp task depend(inout: order)
    order *= 10;
#pragma omp task depend(in: order) private(own)
    own = 9, of_team = order + own;
  }
  for (int i = 0; i < 8; i++)
    assert(seen[i] == 15 + i);
  return of_team;
}

static int loop_of_tasks(void) {
  int grid[7][9], last = 0, sum = 0, offset = 100;
#pragma omp parallel masked taskloop collapse(2) grainsize(5) lastprivate(last) reduction(+: sum) firstprivate(offset)
  for (int i = 0; i < 7; i++)
    for (int j = 8; j >= 0; j--)
      last = grid[i][j] = offset + 10 * i + j, sum += j;
#pragma omp taskloop num_tasks(4)
  for (int i = 0; i < 0; i++)
    grid[0][0] = -1;
  int seed[2] = {1, 2};
#pragma omp taskloop num_tasks(7) firstprivate(seed) lastprivate(seed)
  for (int i = 0; i < 7; i++)
    seed[1] += 10 * i + seed[0];
  return seed[1] == 63 && last == 160 && sum == 7 * 36 && grid[0][0] == 100 && grid[3][4] == 134;
}

int main(void) {
  long got = 0;
#pragma omp parallel
#pragma omp single
  got = fibonacci(15);
  assert(got == 610 && copies_and_shares(6) == 29 && loop_of_tasks());
#pragma omp target map(from: got)
  got = fibonacci(8) + copies_and_shares(6) + loop_of_tasks();
  assert(got == 21 + 29 + 1);

  int value = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out: value)
    value = 3;
#pragma omp target map(tofrom: value) depend(inout: value) nowait
    value *= 7;
#pragma omp task depend(inout: value)
    value += 1;
  }
  assert(value == 22);
}

// The device calls `indirect` functions through the host's pointers, wherever those are stored.
#include <assert.h>

typedef int (*operation)(int);

static int square(int x) { return x * x; }
#pragma omp declare target to(square) indirect

#pragma omp begin declare target indirect(1)
int offset = 100;
int shifted(int x) { return x + offset; }
static void count(int *to) {
#pragma omp parallel for
  for (int i = 0; i < 50; i++)
#pragma omp atomic
    ++*to;
}
#pragma omp end declare target

static int negated(int x) { return -x; }

operation chosen;
#pragma omp declare target enter(chosen)

static void each(int *v, int n, operation f) {
#pragma omp target teams distribute parallel for map(v[:n])
  for (int i = 0; i < n; i++)
    v[i] = f(v[i]);
}

int main(void) {
  int v[40], results[4], total = 0;
  for (int i = 0; i < 40; i++)
    v[i] = i;
  each(v, 40, square);
  each(v, 40, shifted);
  assert(v[39] == 39 * 39 + 100);

  struct { operation steps[2]; void (*counter)(int *); } plan = {{shifted, square}, count};
  unsigned long as_number = (unsigned long)square;
  chosen = shifted;
#pragma omp target update to(chosen)
#pragma omp target map(plan, total) map(from: results)
  {
    operation own = total ? square : negated;
    results[0] = plan.steps[1](plan.steps[0](1));
    results[1] = chosen(2);
    results[2] = own(3);
    results[3] = ((operation)as_number)(4);
    plan.counter(&total);
  }
  assert(results[0] == 101 * 101 && results[1] == 102 && results[2] == -3 && results[3] == 16 && total == 50);
  assert(plan.steps[1] == square);
}

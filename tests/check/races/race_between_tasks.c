// One thread runs all these tasks at once, which must hide nothing.
// SAYS: a task writes `part` and its creator reads it
static int x, y, v[8];
#define SINGLE _Pragma("omp target parallel num_threads(4) map(x, y, v)") _Pragma("omp single")

static int without_a_wait(void) {
  int part = 0;
#pragma omp task shared(part)
  part = 1;
  return part; // FINDS: data-race
}

int main(void) {
  SINGLE for (int i = 0; i < 2; i++) {
#pragma omp task
    x += i; // FINDS: data-race
  }
  SINGLE {
#pragma omp task depend(in: x)
    x = 1;
#pragma omp task depend(in: x)
    y = x; // FINDS: data-race
  }
  SINGLE {
#pragma omp task depend(out: x)
    x = 1;
#pragma omp task depend(out: y)
    y = 1;
#pragma omp taskwait depend(in: x)
    v[0] = x;
    v[1] = y; // FINDS: data-race
  }
  SINGLE {
#pragma omp taskloop grainsize(1)
    for (int i = 1; i < 8; i++)
      v[i] = v[i - 1]; // FINDS: data-race
  }
#pragma omp target map(x)
  x = without_a_wait();
}

// Each way to order tasks, or to keep them apart.
#include <assert.h>
#include <omp.h>
#define SINGLE _Pragma("omp target parallel num_threads(4) map(x, y, z, v)") _Pragma("omp single")

static int fibonacci(int n) {
  int a, b;
  if (n < 2)
    return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) final(n < 4)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

int main(void) {
  int x = 0, y = 0, z = 0, v[8] = {0};
  SINGLE x = fibonacci(7);
  assert(x == 13);
  SINGLE {
#pragma omp task depend(out: x)
    x = 1;
#pragma omp task depend(in: x) depend(out: y)
    y = x + 1;
#pragma omp task depend(in: y)
    z = x + y;
#pragma omp task depend(inout: y) if(0)
    y += z;
    x += y + z;
  }
  assert(x == 9);
  SINGLE {
#pragma omp taskgroup
    for (int i = 0; i < 8; i++) {
      int own[2] = {i, i};
#pragma omp task
      v[i] = own[i % 2]++ + y;
    }
    x = v[7];
#pragma omp taskloop reduction(+: z) lastprivate(y) num_tasks(4)
    for (int i = 0; i < 8; i++)
      z += y = v[i];
    x += z + y;
#pragma omp taskgroup task_reduction(+: x)
    for (int i = 0; i < 3; i++) {
#pragma omp task in_reduction(+: x)
      x++;
    }
  }
  assert(x == 12 + 71 + 12 + 3);
  SINGLE for (int i = 0; i < 4; i++) {
#pragma omp task
    {
#pragma omp critical
      x++;
#pragma omp atomic
      y++;
    }
#pragma omp task
    v[omp_get_thread_num()]++;
#pragma omp task depend(mutexinoutset: z)
    z++;
  }
#pragma omp target parallel num_threads(2) map(v)
  {
    int me = omp_get_thread_num();
#pragma omp task
    v[me] = 1;
#pragma omp barrier
    v[me]++;
  }
  assert(v[1] == 2);
  SINGLE {
    for (int i = 0; i < 4; i++) {
#pragma omp task depend(out: v[i])
      v[i] = i;
    }
#pragma omp task depend(iterator(i = 0:4), in: v[i])
    x = v[1] + v[3];
  }
  assert(x == 4);
}

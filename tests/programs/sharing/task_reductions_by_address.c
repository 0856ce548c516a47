// A task joins the reduction of the storage that it names, however that is spelt and wherever the reduction began.
#include <assert.h>
#include <omp.h>

enum { N = 20000 };

static int equal_texts(void) {
  int a[4] = {0}, b[4] = {0}, i = 0;
#pragma omp taskgroup task_reduction(+: a[i:1]) task_reduction(+: b[i:2], b[2:2])
  {
    i = 2;
#pragma omp taskgroup task_reduction(+: a[i:1])
    for (i = 0; i < 4; i += 2) {
#pragma omp task in_reduction(+: a[i:1], b[i:2]) firstprivate(i)
      a[i] += 10 + i, b[i + 1] += 20 + i;
    }
  }
  return a[0] == 10 && a[2] == 12 && b[1] == 20 && b[3] == 22;
}

static int moved_pointer(void) {
  int u[2] = {0}, v[2] = {0}, *p = u;
#pragma omp taskgroup task_reduction(+: p[:2])
  {
    p = v;
#pragma omp taskgroup task_reduction(+: p[:2])
    for (int i = 0; i < 2; i++, p = u) {
#pragma omp task in_reduction(+: p[:2])
      {
#pragma omp task in_reduction(+: p[0:2])
        p[1] += 1 + i;
      }
    }
  }
  return u[1] == 2 && v[1] == 1;
}

static void add(long *sum) {
#pragma omp task in_reduction(+: sum[:1])
  *sum += 1;
}

// Adds to a private copy while a task on another thread names it. Gives what the two have added.
static long contend(long *sum) {
  _Atomic int is_done = 0;
  long own = 0;
#pragma omp task shared(is_done)
  {
    for (int i = 0; i < N; i++)
      add(sum);
    is_done = 1;
  }
  for (; !is_done && own < 2000L * N; own++)
    *(volatile long *)sum += 1;
#pragma omp taskwait
  return own + N;
}

// An inner group's result is in the task's copy when that group ends.
static int inner_group(void) {
  long sum = 0, seen = 0;
#pragma omp taskgroup task_reduction(+: sum)
#pragma omp task in_reduction(+: sum) shared(seen)
  {
#pragma omp taskgroup task_reduction(+: sum)
    add(&sum);
    seen = sum;
  }
  return seen == 1 && sum == 1;
}

int main(void) {
  int is_right = 0;
#pragma omp target map(from: is_right)
  is_right = equal_texts() && moved_pointer() && inner_group();
  assert(is_right);

  long of_thread = 0, of_task = 0, of_loop = 0, added[3];
#pragma omp parallel num_threads(2) reduction(task, +: of_thread)
#pragma omp masked
  added[0] = contend(&of_thread);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    assert(equal_texts() && moved_pointer() && inner_group());
#pragma omp taskgroup task_reduction(+: of_task)
#pragma omp task in_reduction(+: of_task)
    added[1] = contend(&of_task);
#pragma omp taskloop reduction(+: of_loop)
    for (int i = 0; i < 1; i++)
      added[2] = contend(&of_loop);
  }
  assert(of_thread == added[0] && of_task == added[1] && of_loop == added[2]);
}

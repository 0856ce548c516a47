// Each way to wait for a deferred construct, outside a parallel region and inside one.
#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
enum { LENGTH = 20000 };

static void add_one(int *v) {
#pragma omp target teams distribute parallel for nowait map(v[:LENGTH]) depend(inout: v[0])
  for (int i = 0; i < LENGTH; i++) v[i]++;
}

static void expect(const int *v, int value) { assert(v[LENGTH - 1] == value && v[0] == value); }

static void try_waits(void) {
  int *v = calloc(LENGTH, sizeof *v);
  add_one(v);
#pragma omp taskwait
  expect(v, 1);
  add_one(v);
  add_one(v);
#pragma omp taskwait depend(in: v[0])
  expect(v, 3);
#pragma omp taskgroup
#pragma omp task
  add_one(v);
  expect(v, 4);
  add_one(v);
#pragma omp task depend(inout: v[0])
  {
    expect(v, 5);
    add_one(v);
#pragma omp taskwait
  }
  add_one(v);
#pragma omp target map(to: v[:LENGTH]) depend(in: v[0])
  assert(v[LENGTH - 1] == 7);
  add_one(v);
#pragma omp barrier
  expect(v, 8);
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 2; i++) add_one(v);
  assert(omp_get_num_threads() > 1 || v[0] == 10);
  free(v);
}

static int last[LENGTH];

static void *end_without_waiting(void *v) {
  add_one(v);
  return v;
}

static void after_exit(void) {
  expect(last, 4);
  add_one(last);
#pragma omp taskwait
  printf("%d\n", last[0]); // PRINTS: 5
}

int main(void) {
  try_waits();
#pragma omp parallel num_threads(3)
  try_waits();
#pragma omp parallel num_threads(2)
#pragma omp masked
  add_one(last);
  expect(last, 1);
#pragma omp target data map(to: last)
  {
#pragma omp target
    last[0] = 2, last[LENGTH - 1] = 2;
#pragma omp parallel num_threads(1)
    {
#pragma omp target update from(last) nowait
    }
    expect(last, 2);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, end_without_waiting, last);
  pthread_join(thread, NULL);
  expect(last, 3);
  atexit(after_exit);
  add_one(last);
}

// A task with `detach` is complete only once its event is fulfilled, by whichever thread.
#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>
enum { MANY = 300 };
typedef struct { omp_event_handle_t event; int value; pthread_t thread; } Request;

static void *answer(void *request) {
  usleep(5000);
  ((Request *)request)->value = 1;
  omp_fulfill_event(((Request *)request)->event);
  return NULL;
}

// The task's own copy of `event` has the handle.
static void ask(Request *request) {
  omp_event_handle_t event = 0;
  request->value = 0;
#pragma omp task detach(event) depend(out: request->value)
  {
    request->event = event;
    pthread_create(&request->thread, NULL, answer, request);
    pthread_detach(request->thread);
  }
  assert(event);
}

static void try_waits(void) {
  Request request;
  int seen = 0;
  ask(&request);
#pragma omp taskwait
  assert(request.value);
  ask(&request);
#pragma omp taskwait depend(in: request.value)
  assert(request.value);
  ask(&request);
#pragma omp task depend(in: request.value) shared(request)
  assert(request.value);
#pragma omp target nowait map(to: request) map(from: seen) depend(in: request.value)
  seen = request.value;
#pragma omp taskwait
  assert(seen);
#pragma omp taskgroup
  ask(&request);
  assert(request.value);

  // The creator goes on before the event is fulfilled, also after a task that it runs at once.
  omp_event_handle_t events[MANY], event;
  int ran = 0;
  for (int i = 0; i < MANY; i++) {
#pragma omp task detach(event) shared(ran) if (i % 2)
#pragma omp atomic
    ran++;
    events[i] = event;
  }
  for (int i = 0; i < MANY; i++) omp_fulfill_event(events[i]);
#pragma omp taskwait
  assert(ran == MANY);
}

int main(void) {
  try_waits();
  for (int threads = 1; threads <= 4; threads += 3) {
    Request request;
#pragma omp parallel num_threads(threads)
#pragma omp single
    {
      try_waits();
      ask(&request);
    }
    assert(request.value);
  }
}

// A task knows its kind, and keeps the schedule that it sets, on both sides.
#include <assert.h>
#include <omp.h>

static int kind(void) { return omp_in_explicit_task() + omp_in_final(); }

static void ask(int *seen, int *owners) {
  seen[0] = kind();
#pragma omp parallel num_threads(3)
  {
#pragma omp masked
    for (int i = 0; i < 4; i++) {
      _Alignas(64) int own[3] = {i};
#pragma omp task final(i > 1)
      {
        seen[1 + own[0]] = kind();
#pragma omp task
        seen[5 + own[0]] = kind();
#pragma omp parallel num_threads(1)
        seen[9 + own[0]] = kind();
      }
    }
#pragma omp barrier
#pragma omp masked
    seen[13] = kind();
  }
  omp_sched_t schedule;
  omp_set_schedule(omp_sched_static | omp_sched_monotonic, 5);
#pragma omp task
  omp_set_schedule(omp_sched_dynamic, 0);
#pragma omp parallel for schedule(runtime) num_threads(3)
  for (int i = 0; i < 40; i++)
    owners[i] = omp_get_thread_num() - i / 5 % omp_get_num_threads();
  omp_get_schedule(&schedule, &seen[14]);
  seen[15] = schedule == (omp_sched_static | omp_sched_monotonic);
}

int main(void) {
  for (int offloads = 0; offloads < 2; offloads++) {
    int seen[16], owners[40], wanted[16] = {0, 1, 1, 2, 2, 1, 1, 2, 2, 0, 0, 0, 0, 0, 5, 1};
#pragma omp task shared(seen, owners)
#pragma omp target map(from: seen, owners) if(offloads)
    ask(seen, owners);
#pragma omp taskwait
    for (int i = 0; i < 40; i++)
      assert(owners[i] == 0 && seen[i % 16] == wanted[i % 16]);
  }
  int device = omp_get_default_device();
  char *bytes = omp_target_alloc(9, device), copy[9];
  assert(omp_target_memset(bytes, 7, 9, device) == bytes);
  omp_target_memcpy(copy, bytes, 9, 0, 0, omp_get_initial_device(), device);
  omp_target_free(bytes, device);
  assert(copy[8] == 7 && omp_control_tool(omp_control_tool_start, 0, 0) == omp_control_tool_notool);
  assert(omp_pause_resource(omp_pause_soft, device) == 0 && omp_pause_resource(omp_pause_soft, omp_initial_device) == 0);
  assert(omp_pause_resource(omp_pause_soft, 99) != 0);
}

// Each side of a region takes its own variant, and run-time selectors are tested in the order of their scores.
#include <assert.h>
#include <omp.h>

enum { N = 200 };

static int side(void) {
  int answer = 0;
#pragma omp metadirective when(device = {kind(gpu), arch("nvptx64")}: parallel num_threads(1) firstprivate(answer))
  answer = 1;
  return answer;
}

static long sum(int n, int *on_host) {
  long total = 0;
#pragma omp metadirective when(user = {condition(n > 100)}: target teams distribute parallel for reduction(+: total) map(on_host[:1])) \
    otherwise(parallel for reduction(+: total))
  for (int i = 0; i < n; i++) {
    total += i;
    if (i == 0)
      *on_host = omp_is_initial_device();
  }
  return total;
}

static int threads(int first, int second) {
  int count = 0;
#pragma omp metadirective when(user = {condition(score(1): first)}: parallel num_threads(2) reduction(+: count)) \
    when(user = {condition(score(2): second)}: parallel num_threads(3) reduction(+: count)) \
    when(implementation = {vendor(amd)}: parallel num_threads(5) reduction(+: count))
  count++;
  return count;
}

// Shares its loop among the teams on the device, where `target` is implied.
static void fill(int *v) {
#pragma omp metadirective when(construct = {target}: distribute parallel for) default(nothing)
  for (int i = 0; i < N; i++)
    v[i] = i;
}

int main(void) {
  int has_device = omp_get_num_devices() > 0, found = -1, on_host, v[N];
#pragma omp target map(from: found)
  found = side();
  assert(side() == 1 && found == !has_device);

  assert(sum(10, &on_host) == 45 && on_host);
  assert(sum(1000, &on_host) == 499500 && on_host == !has_device);
  assert(threads(0, 0) == 1 && threads(1, 0) == 2 && threads(1, 1) == 3);

#pragma omp target teams num_teams(has_device ? 3 : 1) map(from: v)
  fill(v);
  assert(v[N - 1] == N - 1);

  int teams = 0;
#pragma omp target map(teams) map(from: v)
#pragma omp metadirective when(device = {arch(nvptx)}: teams distribute parallel for num_teams(3) reduction(max: teams)) \
    otherwise(parallel for reduction(max: teams))
  for (int i = 0; i < N; i++)
    v[i] = 2 * i, teams = omp_get_num_teams();
  assert(v[N - 1] == 2 * (N - 1) && teams == (has_device ? 3 : 1));

  // A variant without a statement, and the device that a construct would use.
#pragma omp target data map(to: found)
  {
    found = 7;
#pragma omp metadirective when(target_device = {kind(nohost)}: target update to(found))
#pragma omp metadirective when(target_device = {device_num(omp_get_initial_device()), kind(gpu)}: error at(execution))
#pragma omp target map(to: found) map(from: v[0])
    v[0] = found;
  }
  assert(v[0] == 7);

  // On a tie, a variant that is written out wins, even if it is `nothing`.
  int implicit = 0, explicit = 0;
#pragma omp metadirective when(device = {kind(host)}:) when(device = {kind(cpu)}: parallel num_threads(2) reduction(+: implicit))
  implicit++;
#pragma omp metadirective when(device = {kind(host)}: nothing) when(device = {kind(cpu)}: parallel num_threads(2) reduction(+: explicit))
  explicit++;
  assert(implicit == 2 && explicit == 1);

  // In a kernel, the default device is its own.
#pragma omp target map(from: found)
#pragma omp metadirective when(target_device = {kind(gpu)}: parallel num_threads(3)) otherwise(parallel num_threads(2))
#pragma omp masked
  found = omp_get_num_threads();
  assert(found == 2 + has_device);
}

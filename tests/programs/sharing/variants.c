// A call goes to the best variant for its side and its constructs.
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

static int in_parallel(int x) { return x + 10; }
static int in_loop(int x) { return x + 20; }
static int on_gpu(int x) { return x + 30; }
static int when_asked(int x) { return x + 40; }
int is_asked;
#pragma omp declare target(is_asked)

#pragma omp declare variant(in_parallel) match(construct = {parallel})
#pragma omp declare variant(in_loop) match(construct = {parallel, for})
#pragma omp declare variant(on_gpu) match(device = {kind(nohost)})
#pragma omp declare variant(when_asked) match(user = {condition(score(100): is_asked)})
static int which(int x) { return x; }

static int process(void) { return getpid() > 0; }

#pragma omp begin declare variant match(device = {arch(nvptx, nvptx64, amdgcn)}, implementation = {extension(match_any)})
static int process(void) { return 2; }
#pragma omp begin declare variant match(implementation = {vendor(amd)}, user = {condition(0)})
#pragma omp end declare variant
#pragma omp end declare variant

#pragma omp begin declare variant match(device = {arch(amdgcn)})
#pragma omp begin declare variant match(device = {kind(gpu)})
#pragma omp end declare variant
static wave_t process(void) { asm("s_endpgm"); }
#pragma omp end declare variant

static int checked(int x) {
  const int on_host = omp_is_initial_device();
  if (x < 0 && on_host)
    _exit(getpid());
  return omp_is_initial_device() ? atoi("1") : 2;
}

#pragma omp begin declare target device_type(nohost)
static int twice(int x) { return 2 * x; }
#pragma omp end declare target

int main(void) {
  int has_device = omp_get_num_devices() > 0, got[5], calls = 0;
  assert(which(1) == 1 && (&which)(1) == 1);
#pragma omp parallel num_threads(1)
  assert(which(1) == 11);
#pragma omp parallel for
  for (int i = 0; i < 4; i++)
    assert(which(i) == 20 + i);

#pragma omp target map(from: got) map(calls)
  {
    got[0] = which(++calls), got[1] = process(), got[2] = checked(1), got[3] = twice(4);
#pragma omp parallel num_threads(1)
    got[4] = which(0);
  }
  assert(calls == 1 && got[0] == (has_device ? 31 : 1) && got[4] == (has_device ? 30 : 10));
  assert(got[1] == 1 + has_device && got[2] == 1 + has_device && got[3] == 8);
  is_asked = 1;
  assert(which(1) == 41);
}

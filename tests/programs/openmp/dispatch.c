// ENV: FERRY_SIM_DEVICES=2
#include <assert.h>
#include <omp.h>

static int add_on_device(int *v, int amount) {
#pragma omp target is_device_ptr(v)
  *v += amount;
  return 10 + omp_get_default_device();
}

#pragma omp declare variant(add_on_device) match(construct = {dispatch}) adjust_args(need_device_ptr: v)
static int add(int *v, int amount) {
  *v += amount;
  return 1;
}

static int with_stream(int *seen, omp_interop_t object) {
  return object == omp_interop_none || omp_get_interop_ptr(object, omp_ipr_targetsync, 0) ? *seen : -1;
}

#pragma omp declare variant(with_stream) match(construct = {dispatch}) append_args(interop(targetsync))
static int look(int *seen) { return 0; }

int main(void) {
  int last = omp_get_num_devices() ? omp_get_num_devices() - 1 : 0, v = 0, other = 0, result, *p = &v;
#pragma omp target data map(v) device(last)
  {
#pragma omp dispatch device(last) nowait
    result = add(&v, add(&other, 5));
    assert(result == 10 + last && other == 5 && omp_get_default_device() == 0);
#pragma omp target data use_device_ptr(p) device(last)
#pragma omp dispatch device(last) is_device_ptr(p)
    add(p, 2);
  }
  assert(v == 3);
  for (int plain = 0; plain < 3; plain++) {
#pragma omp dispatch novariants(plain == 1) nocontext(plain == 2) device(omp_get_initial_device())
    result = add(&other, 1);
    assert((result == 1) == (plain != 0));
  }

#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out: v) shared(v)
    v = 42;
#pragma omp dispatch depend(in: v)
    result = look(&v);
  }
  assert(result == 42 && other == 8);
}

// Only a GPU gives an object. On every device, the directive waits for its dependences.
#include <assert.h>
#include <omp.h>
#include <stddef.h>
#include <string.h>

static void check_properties(omp_interop_t plain, omp_interop_t with_stream) {
  int code;
  assert(omp_get_interop_int(plain, omp_ipr_fr_id, &code) == omp_ifr_cuda && code == omp_irc_success);
  assert(!strcmp(omp_get_interop_str(with_stream, omp_ipr_fr_name, NULL), "cuda_driver"));
  assert(!strcmp(omp_get_interop_str(plain, omp_ipr_vendor_name, NULL), "nvidia"));
  assert(omp_get_interop_int(plain, omp_ipr_device_num, NULL) == omp_get_default_device());
  assert(omp_get_interop_int(plain, omp_ipr_device, &code) >= 0 && code == omp_irc_success);
  assert(omp_get_interop_ptr(plain, omp_ipr_device_context, NULL));
  assert(omp_get_interop_ptr(with_stream, omp_ipr_targetsync, NULL));
  assert(!omp_get_interop_ptr(plain, omp_ipr_targetsync, &code) && code == omp_irc_no_value);
  assert(!omp_get_interop_ptr(plain, omp_ipr_device, &code) && code == omp_irc_type_int);
  assert(!omp_get_interop_int(plain, omp_ipr_fr_name, &code) && code == omp_irc_type_str);
  assert(!omp_get_interop_str(plain, omp_ipr_device_context, &code) && code == omp_irc_type_ptr);
  assert(!omp_get_interop_int(plain, omp_get_num_interop_properties(plain), &code) && code == omp_irc_out_of_range);
  assert(!strcmp(omp_get_interop_name(plain, omp_ipr_first), "targetsync"));
  assert(!strcmp(omp_get_interop_type_desc(with_stream, omp_ipr_targetsync), "CUstream"));
  assert(strstr(omp_get_interop_rc_desc(plain, omp_irc_type_ptr), "omp_get_interop_ptr"));
}

int main(void) {
  omp_interop_t plain, with_stream[2], on_host;
  int value = 0, code;
#pragma omp interop init(target: plain) init(prefer_type("hip", omp_ifr_cuda_driver), target, targetsync: with_stream[1])
#pragma omp interop init(targetsync: on_host) device(omp_get_initial_device())
  assert(on_host == omp_interop_none);
  assert(!omp_get_interop_ptr(on_host, omp_ipr_targetsync, &code) && code == omp_irc_empty);
  if (plain != omp_interop_none)
    check_properties(plain, with_stream[1]);

#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target nowait map(value) depend(out: value)
    value = 41;
#pragma omp task shared(value) depend(inout: value)
    value++;
#pragma omp interop use(with_stream[1]) depend(in: value)
    assert(value == 42);
  }
#pragma omp interop destroy(plain) destroy(with_stream[1]) depend(inout: value)
  assert(plain == omp_interop_none && with_stream[1] == omp_interop_none);
}

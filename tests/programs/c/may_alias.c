// A store of a float changes what a `may_alias` integer reads.
#include <assert.h>

typedef unsigned __attribute__((may_alias)) any_bits;

static unsigned overwrite(float *real, any_bits *bits) {
  *bits = 0;
  *real = 1;
  return *bits;
}

int main(void) {
  unsigned (*volatile opaque)(float *, any_bits *) = overwrite;
  float real;
  assert(opaque(&real, (any_bits *)&real) == 0x3f800000);
}

// A call that the device cannot make is an error, which shows the way to it.
// STDERR: reached through this call
#include <stdlib.h>
int counter;
static int draw(void) { return rand(); } // ERROR: the device cannot call `rand`
static int count(void) { return counter++; } // ERROR: exists only on the host

int main(void) {
#pragma omp target
  draw(), count();
}

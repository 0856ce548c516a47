#include <omp.h>
int main(void) {
#pragma omp target
  {
    omp_event_handle_t event;
#pragma omp task detach(event) // UNSUPPORTED: `detach` on the device
    ;
  }
}

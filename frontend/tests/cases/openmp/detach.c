#include <omp.h>
void wrong(int number, omp_event_handle_t event, const omp_event_handle_t fixed, omp_event_handle_t *events) {
#pragma omp task detach(number) // ERROR: is not an `omp_event_handle_t`
  ;
#pragma omp task detach(fixed) // ERROR: is `const`
  ;
#pragma omp task detach(events[0]) // ERROR: takes whole variables
  ;
#pragma omp task detach(event, event) // ERROR: takes one variable
  ;
#pragma omp task detach(event) mergeable // ERROR: mergeable
  ;
#pragma omp task detach(event) shared(event) // ERROR: event
  ;
}

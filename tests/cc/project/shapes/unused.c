// Nothing refers to this member of the library, and its kernel would not compile.
#include "shapes.h"

int only_on_the_host(void);

int never_linked(void) {
  int answer;
#pragma omp target map(from: answer)
  answer = only_on_the_host();
  return answer;
}

#include <assert.h>
int main(int count, char **words) {
#pragma omp target
  assert(count == 2); // FINDS: runtime-error
}

// CUDA would print `%zu` as it stands, and only a literal format can be rewritten.
#include <stdio.h>

int main(int argc, char **argv) {
#pragma omp target
  printf(argc > 1 ? "%zu\n" : "%zx\n", sizeof argc); // UNSUPPORTED: through a pointer
}

#include <stdlib.h>
#include <string.h>
static void use_scratch(void) {
  char *scratch = calloc(64, 1);
#pragma omp target map(to: scratch[0:64])
  memset(scratch, 1, 64);
  free(scratch);
}
int main(void) {
  use_scratch();
  char *zeroes = calloc(64, 1);
  int wrong = zeroes[40];
  free(zeroes);
  use_scratch();
  char *text = strdup("a string that is long enough to get the block of the scratch..");
  return wrong || text[40] == 1;
}

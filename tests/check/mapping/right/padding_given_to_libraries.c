#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
struct padded { char tag; double value; };
static int descending(const void *a, const void *b) {
  return ((const struct padded *)b)->value - ((const struct padded *)a)->value;
}
int main(void) {
  struct padded made[4], copies[4];
#pragma omp target map(from: made)
  for (int i = 0; i < 4; i++)
    made[i].tag = 'a', made[i].value = i;
  FILE *file = tmpfile();
  fwrite(made, sizeof made, 1, file);
  fwrite(&made[1], sizeof *made, 1, file);
  write(fileno(file), made, sizeof made);
  memcpy(copies, made, sizeof made);
  int differ = memcmp(copies, made, sizeof made);
  qsort(made, 4, sizeof *made, descending);
  return differ || made[0].value != 3;
}

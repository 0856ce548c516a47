// The block is the heap's last, so `getline` grows it where it is.
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  FILE *file = tmpfile();
  fprintf(file, "%20000d\n", 7);
  rewind(file);
  size_t room = 10000;
  char *line = malloc(room), last;
  long length = getline(&line, &room, file);
#pragma omp target map(to: line[0:length]) map(from: last)
  last = line[length - 2];
  return last != '7';
}

// EXIT: 3
// PRINTS: first 1 second third
// STDERR: [  -7|ab|2.50|x|100%|18446744073709551615]
// STDERR: careful
// STDERR: bad element 77
#include <stdio.h>
#include <stdlib.h>

static void require(int holds, int element) {
  if (holds)
    return;
  fprintf(stderr, "bad element %d\n", element);
  fflush(stderr);
  exit(3);
}

int main(void) {
#pragma omp target
  {
    char unterminated[2] = {'a', 'b'};
    printf("first ");
    fprintf(stdout, "%d second ", 1);
    fputs("third\n", stdout);
    fprintf(stderr, "[%*d|%.*s|%.2f|%c|100%%|%zu]\n", 4, -7, 2, unterminated, 2.5, 'x', (size_t)-1);
#pragma omp error at(execution) severity(warning) message("careful")
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++)
    require(i != 77, i);
  puts("not reached");
}

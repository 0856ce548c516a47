#include <stdio.h>
struct job { int input, output; };
int main(void) {
  struct job job = {4, 0};
#pragma omp target map(to: job)
  job.output = job.input * 2;
  struct job done = job; // FINDS: stale-read
  printf("%d\n", done.output);
}

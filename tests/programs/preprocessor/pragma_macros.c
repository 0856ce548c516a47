// Macros write directives and their clauses; options and the environment reach the program.
// FLAGS: -DCOUNT=100
// ARGS: 7
// ENV: GREETING=hello
// PRINTS: hello 34650
#include <stdio.h>
#include <stdlib.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define OFFLOAD(clauses...) PRAGMA(omp target teams distribute parallel for clauses)
#define SUMMED(name) reduction(+: name) map(tofrom: name)

int main(int argc, char **argv) {
  int scale = atoi(argv[1]), sum = 0;
  OFFLOAD(SUMMED(sum) thread_limit(COUNT / 2))
  for (int i = 0; i < COUNT; i++)
    sum += scale * i;
  printf("%s %d\n", getenv("GREETING"), sum);
}

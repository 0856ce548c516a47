/* Runs the file WORKLOAD, then prints what its process used: the usage of `ferry check` includes the compiler's. */
#define main workload
#include WORKLOAD
#undef main

#include <time.h>

int main(int argc, char **argv) {
  int status = workload(argc, argv);
  long peak = 0;
  char line[256] = "";
  FILE *process = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, process))
    sscanf(line, "VmHWM: %ld", &peak);
  fprintf(stderr, "processor %f s\npeak %ld KiB\n", (double)clock() / CLOCKS_PER_SEC, peak);
  return status;
}

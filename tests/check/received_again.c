// A library may have refilled the buffer, as `MPI_Recv` does, though with the same values. So its copies are needed.
#include <fcntl.h>
#include <unistd.h>

int main(void) {
  static char buffer[4096];
  int zeros = open("/dev/zero", O_RDONLY), sum = 0;
  for (int step = 0; step < 8; step++) {
    if (read(zeros, buffer, sizeof buffer) < 0)
      return 1;
#pragma omp target map(to: buffer) map(sum)
    sum += buffer[step];
  }
  return sum;
}

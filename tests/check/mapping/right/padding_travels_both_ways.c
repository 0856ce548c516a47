#include <string.h>
struct padded { char tag; double value; };
int main(void) {
  struct padded made[8], copies[8], again[8];
#pragma omp target teams distribute parallel for map(from: made)
  for (int i = 0; i < 8; i++) {
    struct padded one;
    one.tag = 'a', one.value = i;
    made[i] = one;
  }
  memcpy(copies, made, sizeof made);
#pragma omp target map(to: copies) map(from: again)
  for (int i = 0; i < 8; i++)
    again[i] = copies[i];
  struct padded last = again[7];
  return last.tag != 'a' || last.value != 7;
}

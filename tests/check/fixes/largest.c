// SAYS: reduction(max: most)
// SAYS: reduction(min: least)
#include <math.h>
int main(void) {
  double most = 0, least = 1e9;
#pragma omp target teams distribute parallel for map(tofrom: most, least)
  for (int i = 1; i < 400; i++) {
    if (i > most)
      most = i; // FINDS: data-race
    least = fmin(least, i); // FINDS: data-race
  }
}

// The loops of a `collapse` may change places, unless a thread's iterations can tell their order.
#include <assert.h>

enum { NX = 37, NY = 50, NZ = 3, CELLS = NX * NY * NZ };
static int a[CELLS];

typedef struct { int value, place; } Least;
#pragma omp declare reduction(least: Least: omp_out = omp_in.value < omp_out.value || \
  (omp_in.value == omp_out.value && omp_in.place < omp_out.place) ? omp_in : omp_out) initializer(omp_priv = {99, 0})

int main(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for collapse(3) reduction(+: sum)
  for (int i = 0; i < NX; i++)
    for (int j = 0; j < NY; j++)
      for (int k = 0; k < NZ; k++) sum += a[(k * NY + j) * NX + i] += (k * NY + j) * NX + i;
  assert(sum == CELLS * (CELLS - 1l) / 2);
  for (int at = 0; at < CELLS; at++) assert(a[at] == at), a[at] = 1;

  // Interchanged over four threads, one of them would meet these two in the other order.
  a[4 * NX + 1] = a[0 * NX + 9] = 0;
  Least least = {99, 0};
  int last = -1;
#pragma omp target teams distribute parallel for collapse(2) num_teams(2) thread_limit(2) reduction(least: least)
  for (int i = 0; i < NX; i++)
    for (int j = 0; j < NY; j++)
      if (a[j * NX + i] < least.value) least = (Least){a[j * NX + i], i * NY + j};
#pragma omp target teams distribute parallel for collapse(2) num_teams(2) thread_limit(2) lastprivate(last) map(last)
  for (int i = 0; i < NX; i++)
    for (int j = 0; j < NY; j++) last = a[j * NX + i] + i * NY + j;
  assert(least.place == 1 * NY + 4 && last == NX * NY);

#pragma omp target teams distribute parallel for collapse(2) num_teams(1) thread_limit(1)
  for (int i = 1; i < NX; i++)
    for (int j = 0; j < 5; j++) a[j * NX + i] = a[(j + 1) * NX + i - 1] + 1;
  assert(a[NX - 1] == 6);
}

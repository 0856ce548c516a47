// Shapes, strides and iterators in `target update` copy what they name, and leave the elements between alone.
// DEVICES: sim driver gpu
#include <assert.h>
#include <stdlib.h>

enum { N = 7, M = 9, K = 5, ALL = N * M * K };

static int *a;

#define COPIES(is_named, ...)                                                                                          \
  do {                                                                                                                 \
    int wrong = 0;                                                                                                     \
    _Pragma("omp target") for (int at = 0; at < ALL; at++) p[at] = at;                                                 \
    for (int at = 0; at < ALL; at++) p[at] = -1;                                                                       \
    PRAGMA(omp target update from(__VA_ARGS__))                                                                        \
    for (int at = 0; at < ALL; at++) wrong += p[at] != ((is_named) ? at : -1), p[at] = -2;                               \
    PRAGMA(omp target update to(__VA_ARGS__))                                                                          \
    _Pragma("omp target map(wrong)") for (int at = 0; at < ALL; at++) wrong += p[at] != ((is_named) ? -2 : at);          \
    assert(!wrong);                                                                                                    \
  } while (0)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

int main(int argc, char **argv) {
  int *p = a = malloc(ALL * sizeof(int)), n = N * argc, m = M * argc, (*rows)[K] = (void *)p;
#pragma omp target enter data map(alloc: p[0:ALL])
  COPIES(at < 18, ([2][m])p);
  COPIES(at < N * M && at % M == 1, (([n][m])a)[0:n][1]);
  COPIES(at / M == 2, (([n][m])p)[2]);
  COPIES(at / M / K % 3 == 1 && at / K % M >= 2 && at / K % M < 6 && at % K % 2 == 0, (([n][m][K])p)[1::3][2:4][::2]);
  COPIES(at % K == 4, (([n][m])rows)[:][:][4]);
  COPIES(at % 4 == 3 && at < 40, p[3:10:4 * argc]);
  COPIES(at % 3 == 0, iterator(i = 0:ALL:3): p[i]);
  COPIES(at < 100 && at % 10 < 4, iterator(i = 0:10, j = 0:4): p[10 * i + j]);
  COPIES((at == 0 || at == 1 || at == 4 || at == 9 || at == 16), iterator(i = 4:-1:-1): p[i * i]);
#pragma omp target exit data map(delete: p[0:ALL])

  // The elements lie in two mappings, and one in neither.
  for (int at = 0; at < 30; at++) p[at] = 0;
#pragma omp target enter data map(to: p[0:10])
#pragma omp target enter data map(to: p[20:10])
  for (int at = 0; at < 30; at++) p[at] = 1;
#pragma omp target update from(p[5:3:10])
  assert(!p[5] && p[15] && !p[25] && p[6] && p[24]);

  // More than one staging buffer's worth.
  int count = 300000, *wide = calloc(2 * count, sizeof(int));
#pragma omp target enter data map(to: wide[0:2 * count])
  for (int at = 0; at < 2 * count; at++) wide[at] = at;
#pragma omp target update to(wide[1:count:2]) nowait
#pragma omp taskwait
#pragma omp target exit data map(from: wide[0:2 * count])
  for (int at = 0; at < 2 * count; at++) assert(wide[at] == at % 2 * at);

  int *inside = p + 2;
#pragma omp target map(inside[:])
  inside[3] = 6;
#pragma omp target update from(p[5])
  assert(p[5] == 6);
}

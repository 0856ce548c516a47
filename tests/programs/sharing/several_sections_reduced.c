// The sections of one array may have different operators, and what lies between them keeps its value.
#include <assert.h>

static void through_pointer(int *p, int first, int second) {
#pragma omp target teams distribute parallel for reduction(+: p[first:2]) reduction(max: p[second])
  for (int i = 0; i < 300; i++) {
    p[first + i % 2]++;
    p[second] = i > p[second] ? i : p[second];
  }
}

int main(void) {
  double norm[4] = {1, 7, 2, 7};
#pragma omp target teams distribute parallel for map(norm) reduction(+: norm[2], norm[0])
  for (int i = 0; i < 100; i++)
    norm[0] += i, norm[2] += 2 * i;
  assert(norm[0] == 4951 && norm[1] == 7 && norm[2] == 9902 && norm[3] == 7);

  int v[6] = {5, 5, 5, 5, 5, 5};
  through_pointer(v, 4, 1);
  assert(v[0] == 5 && v[1] == 299 && v[2] == 5 && v[3] == 5 && v[4] == 155 && v[5] == 155);

  long pair[2] = {0, 1};
#pragma omp target teams distribute reduction(+: pair[0]) reduction(*: pair[1])
  for (int row = 0; row < 8; row++) {
    pair[1] *= 2;
#pragma omp parallel for reduction(+: pair[0])
    for (int i = 0; i < 50; i++)
      pair[0]++;
  }
  assert(pair[0] == 400 && pair[1] == 256);
}

#include <assert.h>

// Notes how many iterations its task had run before each.
static void grains(int size, int *place) {
  int before = 0;
#pragma omp taskloop grainsize(strict: size) firstprivate(before)
  for (int i = 0; i < 10; i++)
    place[i] = before++;
}

int main(void) {
  int place[2][10], parts[4] = {0}, sum = 0, x = 1;
#pragma omp target map(from: place[1])
  grains(4, place[1]);
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    grains(7, place[0]);
    for (int i = 0; i < 4; i++) {
#pragma omp task depend(out: parts[i])
      parts[i] = i + 1;
    }
#pragma omp task depend(iterator(i = 0:4), in: parts[i])
    sum = parts[0] + parts[1] + parts[2] + parts[3];
  }
  for (int i = 0; i < 10; i++)
    assert(place[0][i] == i % 7 && place[1][i] == i % 4);

  for (int is_deferred = 0; is_deferred < 2; is_deferred++) {
#pragma omp target nowait(is_deferred) map(x)
    x *= 3;
    if (is_deferred) {
#pragma omp taskwait
    }
    assert(x == (is_deferred ? 9 : 3));
  }
  assert(sum == 10);
}

// A store under a condition stays there once a lock is released, where another thread may be writing.
// NO-PTX: st\.release[^@}]*selp
#include <assert.h>
#include <omp.h>

int main(int count, char **words) {
  int sums[2], never = -count;
#pragma omp target teams distribute map(from: sums)
  for (int team = 0; team < 2; team++) {
    int sum = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < 500; i++) {
      omp_set_lock(&lock);
      sum += i / count;
      omp_unset_lock(&lock);
      if (i == never) sum = 0;
    }
    sums[team] = sum;
  }
  assert(sums[0] == 124750 && sums[1] == 124750);
}

// An initializer may read the original, which other threads and teams go on to update.
#include <assert.h>
typedef struct { int value, at; } Best;
#pragma omp declare reduction(best: Best: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = omp_orig)
#pragma omp declare reduction(again: int: omp_out += omp_in) initializer(omp_priv = omp_orig)

int main(void) {
  Best top = {-1, -1};
#pragma omp target teams distribute parallel for reduction(best: top)
  for (int i = 0; i < 900; i++)
    if (i > top.value)
      top = (Best){i, i};

  // Every copy starts from the value before the construct.
  int sum = 1;
#pragma omp target parallel num_threads(64) map(sum)
#pragma omp for reduction(again: sum)
  for (int i = 0; i < 10; i++)
    sum++;
  assert(top.at == 899 && sum == 1 + 64 + 10);
}

// A declared reduction initialises and combines its copies at every level, for structs and sections.
#include <assert.h>
#include <limits.h>
enum { N = 300 };
struct best { int value, at; };

static void start(struct best *copy, const struct best *original) { *copy = (struct best){INT_MIN, original->at}; }
#pragma omp declare reduction(largest: struct best: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(start(&omp_priv, &omp_orig))
#pragma omp declare reduction(plus: int, long: omp_out += omp_in)
#pragma omp declare reduction(times: long: omp_out *= omp_in) initializer(omp_priv = 1)

#define SEARCH(directive) \
  do { \
    struct best best = {-1, -1}; \
    int bins[4] = {1, 2, 3, 4}, *middle = bins; \
    long product = 3; \
    _Pragma(#directive) \
    for (int i = 0; i < N; i++) { \
      if (i * 37 % N > best.value) \
        best = (struct best){i * 37 % N, i}; \
      middle[1 + i % 2]++; \
      product *= i % 100 ? 1 : 2; \
    } \
    assert(best.value == N - 1 && best.at * 37 % N == N - 1 && product == 24); \
    assert(bins[0] == 1 && bins[1] == 152 && bins[2] == 153 && bins[3] == 4); \
  } while (0)

int main(void) {
  SEARCH(omp parallel for reduction(largest: best) reduction(plus: middle[1:2]) reduction(times: product));
  SEARCH(omp simd reduction(largest: best) reduction(plus: middle[1:2]) reduction(times: product));
  SEARCH(omp target teams distribute parallel for reduction(largest: best) reduction(plus: middle[1:2]) reduction(times: product));
}

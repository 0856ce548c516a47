// Non-rectangular nests, `linear`, and conditional `lastprivate` give the serial results on both sides.
#include <assert.h>
enum { N = 50 };

static void check(void) {
  int pairs = 0, i = -1, j = -1, found = -1, never = 77, position = 5, spaced[2 * N + 5];
#pragma omp parallel for collapse(2) reduction(+: pairs) lastprivate(i, j)
  for (i = 0; i < N; i++)
    for (j = i; j < 2 * i; j += 3)
      pairs += j - i + 1;
  int want = 0, a, b;
  for (a = 0; a < N; a++)
    for (b = a; b < 2 * a; b += 3)
      want += b - a + 1;
  assert(pairs == want && i == a && j == b);
#pragma omp parallel num_threads(4)
  {
#pragma omp for lastprivate(conditional: found, never) schedule(static, 3)
    for (int k = 0; k < N; k++) {
      if (k % 11 == 2)
        found = k;
      if (k > N)
        never = k;
    }
#pragma omp for linear(position: 2)
    for (int k = 0; k != N; k++)
      spaced[position] = k, position += 2;
  }
  assert(found == 46 && never == 77 && position == 2 * N + 5 && spaced[25] == 10);
}

int main(void) {
  check();
#pragma omp target
  check();
}

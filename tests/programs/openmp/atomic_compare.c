// Each form of `atomic compare` updates once, and captures what it saw.
#include <assert.h>
enum { N = 200 };

int main(void) {
  int largest = -1, owner = -1, winners = 0, agreed = 0;
  double least = 1e9;
#pragma omp target teams distribute parallel for map(largest, owner, least) reduction(+: winners, agreed)
  for (int i = 0; i < N; i++) {
    int won, before;
#pragma omp atomic compare
    largest = largest < i ? i : largest;
#pragma omp atomic compare
    if (i + 0.5 < least) { least = i + 0.5; }
#pragma omp atomic compare capture
    { won = owner == -1; if (won) { owner = i; } }
#pragma omp atomic compare capture
    { before = owner; if (owner == -1) { owner = N; } }
    winners += won;
    agreed += before >= 0 && before < N;
  }
  assert(largest == N - 1 && least == 0.5 && winners == 1 && agreed == N);
}

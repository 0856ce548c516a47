// Iterations that depend on each other, and variables that should be private.
#include <string.h>
enum { N = 200 };
static int v[N + 1], bins[4];

#pragma omp declare target
static int next_number(void) {
  static int last;
  return ++last; // FINDS: data-race
}
#pragma omp end declare target

int main(void) {
#pragma omp target teams distribute parallel for map(v)
  for (int i = 0; i < N; i++)
    v[i] = v[i + 1] + 1; // FINDS: data-race

#pragma omp target teams distribute parallel for map(bins)
  for (int i = 0; i < N; i++)
    bins[i % 4]++; // FINDS: data-race

  // All write the same value, which is a race still.
  int found = 0;
#pragma omp target teams distribute parallel for map(found)
  for (int i = 0; i < N; i++)
    found = 1; // FINDS: data-race

#pragma omp target parallel for map(from: v[0:N])
  for (int i = 0; i < N; i++)
    v[i] = next_number();

  // Each copy is one byte too long.
  char text[4 * N + 1];
#pragma omp target parallel for map(from: text)
  for (int i = 0; i < N; i++)
    memcpy(text + 4 * i, "word", 5); // FINDS: data-race

  // Bit-fields side by side are one memory location (C11, 3.14).
  struct { unsigned low : 4, high : 4; } bits = {0};
#pragma omp target parallel for num_threads(2) map(bits)
  for (int i = 0; i < 2; i++)
    if (i)
      bits.low = 1; // FINDS: data-race
    else
      bits.high = 1; // FINDS: data-race

  // The optimiser would drop both accesses.
#pragma omp target
  {
    int unused;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      unused = i; // FINDS: data-race
  }
}

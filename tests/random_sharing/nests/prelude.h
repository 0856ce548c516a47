#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef unsigned long word;
typedef struct { word *out, *aux, *in; } Fields;
// The least value, and of its places the least.
typedef struct { word value; long place; } Least;

static Least lesser(Least a, Least b) { return b.value < a.value || (b.value == a.value && b.place < a.place) ? b : a; }
#pragma omp declare reduction(least: Least: omp_out = lesser(omp_out, omp_in)) initializer(omp_priv = {-1ul, 0})
#pragma omp declare reduction(kept: Least: omp_out = lesser(omp_out, omp_in)) initializer(omp_priv = omp_orig)

// What the kernels' reductions leave.
static word total, mixed, peak, bins[80];
static Least found;
static double complex turned, shifted;

static word *numbers(size_t count, word seed) {
  word *values = malloc(count * sizeof *values);
  for (size_t at = 0; at < count; at++)
    values[at] = (seed = seed * 6364136223846793005ul + 1442695040888963407ul) >> 40;
  return values;
}

static word digest(const word *values, size_t count) {
  word sum = 0;
  for (size_t at = 0; at < count; at++)
    sum = sum * 1000003 + values[at];
  return sum;
}

static word bits_of(double real) {
  word bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

static void shift_row(int count, long stride, word *to, const word *from) {
  for (int at = 0; at < count; at++)
    to[at * stride] = 3 * from[at * stride] + 1;
}

static word sum_row(int count, long stride, const word *from) {
  word sum = 0;
#pragma omp simd reduction(+: sum)
  for (int at = 0; at < count; at++)
    sum += from[at * stride];
  return sum;
}

static void add_to(word *cells, word at, word amount) { cells[at] += amount; }

static void start(void) {
  total = 1, mixed = 2, peak = 3, found = (Least){1ul << 22, 0}, turned = 1, shifted = I;
  for (int at = 0; at < 80; at++)
    bins[at] = at * 50;
}

static void show(const word *out, const word *aux, size_t count) {
  printf("%lx %lx %lx %lx %lx %lx", digest(out, count), digest(aux, count), total, mixed, peak, digest(bins, 80));
  printf(" %lx %ld %d %d %.0f %.0f\n", found.value, found.place, (int)creal(turned), (int)cimag(turned), creal(shifted), cimag(shifted));
}

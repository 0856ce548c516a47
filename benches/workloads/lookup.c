/* Monte Carlo look-ups of cross sections: a random energy and material, then for each of the material's
 * nuclides a binary search and an interpolation. Threads diverge, and their loads are scattered. */
#include "workload.h"
enum { NUCLIDES = 64, POINTS = 4096, MATERIALS = 8, CHANNELS = 3 };
typedef struct { double energy, sections[CHANNELS]; } Point;

#pragma omp declare target
double next_random(unsigned long *state) {
  *state = *state * 6364136223846793005ul + 1442695040888963407ul;
  return (*state >> 11) * 0x1p-53;
}

/* The last point at or below `energy`, but never the table's last. */
const Point *search(const Point *table, int points, double energy) {
  int low = 0, high = points - 1;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (table[middle].energy > energy)
      high = middle;
    else
      low = middle;
  }
  return table + low;
}

/* Material `m` is made of the `3 + m` nuclides from `7 * m` on. */
double look_up(int number, int points, const Point *tables, const double *density) {
  unsigned long state = number * 0x9e3779b97f4a7c15ul;
  double energy = next_random(&state), sums[CHANNELS] = {0};
  int material = MATERIALS * next_random(&state);
  for (int nuclide = 7 * material; nuclide < 8 * material + 3; nuclide++) {
    const Point *below = search(tables + nuclide * points, points, energy), *above = below + 1;
    double part = (energy - below->energy) / (above->energy - below->energy);
    for (int c = 0; c < CHANNELS; c++)
      sums[c] += density[nuclide] * (below->sections[c] + part * (above->sections[c] - below->sections[c]));
  }
  return fmax(sums[0], fmax(sums[1], sums[2]));
}
#pragma omp end declare target

double sample(int n, int points, const Point *tables, const double *density) {
  double total = 0;
#pragma omp target teams distribute parallel for reduction(+: total) \
    map(to: tables[0:NUCLIDES * points], density[0:NUCLIDES])
  for (int i = 0; i < n; i++)
    total += look_up(i, points, tables, density);
  return total;
}

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 2003);
  Point *tables = malloc(NUCLIDES * POINTS * sizeof *tables);
  double density[NUCLIDES], best = 0, got = 0, want = 0;
  for (int i = 0; i < NUCLIDES * POINTS; i++)
    tables[i] = (Point){(i % POINTS + noise(4 * i) / 2) / POINTS, {noise(4 * i + 1), noise(4 * i + 2), noise(4 * i + 3)}};
  for (int i = 0; i < NUCLIDES; i++)
    density[i] = noise(i);
#pragma omp target data map(to: tables[0:NUCLIDES * POINTS], density)
  BEST_OF(best, argument(argc, argv, 2, 1), got = sample(n, POINTS, tables, density))
  for (int i = 0; i < n; i++)
    want += look_up(i, POINTS, tables, density);
  return finish(close_to(got, want, 1e-9), best);
}

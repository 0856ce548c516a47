// The lanes of a warp take a lock together, whichever of them reach it, and each runs the section alone.
// PTX: activemask
// PTX: bar.warp.sync
#include <assert.h>

enum { COUNT = 300 };

static void add(long *total, int *inside, long amount) {
#pragma omp critical(inner)
  *total += amount * ++*inside, --*inside;
}

int main(void) {
  long totals[3];
  int order[3][COUNT];
#pragma omp target teams distribute map(from: totals, order)
  for (int team = 0; team < 3; team++) {
    long total = 0;
    int next = 0, inside = 0;
#pragma omp parallel for
    for (int i = 0; i < COUNT; i++) {
      if (i % 3 == team) add(&total, &inside, 1000);
#pragma omp critical
      {
        order[team][next++] = i;
        for (int step = 0; step < i % 4; step++) add(&total, &inside, 1);
      }
    }
    totals[team] = total;
  }
  for (int team = 0; team < 3; team++) {
    char seen[COUNT] = {0};
    for (int at = 0; at < COUNT; at++) assert(!seen[order[team][at]]++);
    assert(totals[team] == 100450);
  }
}

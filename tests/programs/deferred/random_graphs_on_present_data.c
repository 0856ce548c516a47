// Seeded random graphs of kernels and updates on data that stays mapped, against a serial run. Each cell is on every
// device, and is copied through the host when a step needs it on another. An argument gives the number of graphs.
// ENV: FERRY_SIM_DEVICES=2 STAND_IN_GPUS=2
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
enum { CELLS = 24, LENGTH = 40, STEPS = 120, HOST = -1 };
typedef unsigned Cell[LENGTH];

static unsigned below(unsigned *seed, unsigned limit) {
  *seed = *seed * 1664525u + 1013904223u;
  return (*seed >> 16) % limit;
}

static void mix(unsigned *to, const unsigned *from, unsigned step) {
  for (int i = 0; i < LENGTH; i++) to[i] = to[i] * 31 + from[(i + 1) % LENGTH] + step;
}

static void move(unsigned *cell, int *place, int wanted) {
  if (*place != wanted && *place != HOST) {
#pragma omp target update from(cell[:LENGTH]) device(*place) nowait depend(inout: cell[0])
  }
  if (*place != wanted && wanted != HOST) {
#pragma omp target update to(cell[:LENGTH]) device(wanted) nowait depend(inout: cell[0])
  }
  *place = wanted;
}

static void compare(unsigned seed, int has_host_tasks) {
  Cell cells[CELLS], serial[CELLS];
  int places[CELLS], devices = omp_get_num_devices() ? omp_get_num_devices() : 1;
  for (int i = 0; i < CELLS * LENGTH; i++) cells[i / LENGTH][i % LENGTH] = below(&seed, 1000);
  for (int i = 0; i < CELLS; i++) places[i] = HOST;
  memcpy(serial, cells, sizeof cells);
  for (int device = 0; device < devices; device++) {
#pragma omp target enter data map(alloc: cells) device(device) nowait
  }
  for (unsigned step = 0; step < STEPS; step++) {
    unsigned a = below(&seed, CELLS), b = (a + 1 + below(&seed, CELLS - 1)) % CELLS, way = below(&seed, 10);
    unsigned *to = cells[a], *from = cells[b];
    int place = way == 0 && has_host_tasks ? HOST : way == 1 ? devices - 1 : 0;
    move(to, &places[a], place);
    move(from, &places[b], place);
    if (place == HOST) {
#pragma omp task depend(in: from[0]) depend(inout: to[0])
      mix(to, from, step);
    } else if (way == 2) {
#pragma omp target device(place) depend(in: from[0]) depend(inout: to[0])
      mix(to, from, step);
    } else {
#pragma omp target device(place) map(to[:LENGTH]) nowait depend(in: from[0]) depend(inout: to[0])
      mix(to, from, step);
    }
    mix(serial[a], serial[b], step);
  }
  for (int i = 0; i < CELLS; i++) move(cells[i], &places[i], HOST);
#pragma omp taskwait
  assert(!memcmp(cells, serial, sizeof cells));
  for (int device = 0; device < devices; device++) {
#pragma omp target exit data map(release: cells) device(device)
    assert(!omp_get_num_devices() || !omp_target_is_present(cells, device));
  }
}

int main(int argc, char **argv) {
  int graphs = argc > 1 ? atoi(argv[1]) : 6;
  for (int seed = 0; seed < graphs; seed++) compare(seed, seed % 2);
  for (int has_host_tasks = 0; has_host_tasks < 2; has_host_tasks++) {
#pragma omp parallel for num_threads(4)
    for (int seed = 0; seed < graphs; seed++) compare(seed + 100, has_host_tasks);
  }
}

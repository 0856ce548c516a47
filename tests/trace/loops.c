// Loops of constructs, and ways for a program to end after one. The argument chooses.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add(int *v, int n) {
#pragma omp target map(v[0:n])
  v[0]++;
}

static void nested(int *v) {
#pragma omp target data map(v[0:100])
  for (int step = 0; step < 100; step++) {
    for (int round = 0; round < 3 + step % 4; round++) {
      add(v, 100);
#pragma omp target
      v[1] = v[0];
    }
#pragma omp target update from(v[1:1])
    if (step == 0)
      printf("first step: %d\n", v[1]);
  }
}

int main(int count, char **words) {
  static int v[100];
  const char *how = words[1];
  if (!strcmp(how, "nested")) {
    nested(v);
  } else if (!strcmp(how, "threads")) {
#pragma omp parallel for num_threads(4)
    for (int step = 0; step < 200; step++)
      add((int[1]){0}, 1);
  } else {
    for (int step = 1; step <= 100; step++)
      add(v, strcmp(how, "growing") ? 100 : step);
  }

  int *volatile null = 0, *unmapped = v;
  if (!strcmp(how, "exit"))
    exit(3);
  if (!strcmp(how, "_exit"))
    _exit(3);
  if (!strcmp(how, "abort"))
    abort();
  if (!strcmp(how, "crash"))
    *null = 1;
  if (!strcmp(how, "fault")) {
#pragma omp target
    *unmapped = 1;
  }
}

#include <omp.h>
#include <stdlib.h>
struct list {
  int length, *items;
};
#pragma omp declare mapper(struct list l) map(l, l.items[0 : l.length])

static void mark(int *marks, int last) {
#pragma omp parallel for num_threads(3) schedule(static, 2)
  for (int i = last; i > 0; i -= 2)
    marks[i] = omp_get_thread_num();
}

int main(int count, char **arguments) {
  int store[16] = {0}, same[2] = {4, 4}, bins[4] = {0};
  struct list first = {8, store}, pair[2] = {{4, store}, {4, store + 8}};
#pragma omp target map(first)
  {
    int total = 0, scratch = 1;
#pragma omp parallel for reduction(+ : total) private(scratch)
    for (int i = 0; i < 8; i++)
      total += scratch = i;
#pragma omp parallel num_threads(1)
    scratch = total;
    mark(first.items, scratch / 4);
  }
#pragma omp target map(pair)
  pair[0].items[0] = 1;

  struct {
    int seen[4];
  } tally = {0};
#pragma omp target teams distribute parallel for reduction(+ : tally.seen[ : 4], bins) map(tally)
  for (int i = 0; i < 64; i++)
    tally.seen[i % 4] += 1, bins[i % 4] += 1;

  int side = count + 2, whole[side][side], (*cube)[side][2] = calloc(4, sizeof *cube);
  whole[0][0] = 0;
#pragma omp target data map(to : same, cube[2 : 1])
  {
#pragma omp target
    same[0] = whole[1][0] = 5;
    same[0] = 4;
  }
}

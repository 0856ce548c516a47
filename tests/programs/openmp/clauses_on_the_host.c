// The host evaluates the clauses of a combined target construct, once, so they may use what only it has.
// NO-PTX: bar
#include <stdlib.h>
struct grid { int size; };
static int calls;
static int is_large(const struct grid *grid) { return calls++, grid->size > 4 && !getenv("NEVER_SET"); }

int main(void) {
  struct grid *grid = malloc(sizeof *grid);
  int cells[50];
  grid->size = 5;
#pragma omp target teams distribute parallel for if(is_large(grid)) schedule(static, grid->size)
  for (int i = 0; i < 50; i++)
    cells[i] = i;
  return calls != 1 || cells[49] != 49;
}

// A mapper maps each element of an array deeply: by default, by name, implicitly, nested, and in `update`.
#include <assert.h>
#include <stdlib.h>
struct vector { int length, *cells; };
struct table { int count; struct vector *rows; };
#pragma omp declare mapper(struct vector v) map(v, v.cells[0:v.length])
#pragma omp declare mapper(inputs: struct vector v) map(to: v.length, v.cells[0:v.length]) map(alloc: v.cells)
#pragma omp declare mapper(struct table t) map(t, t.rows[0:t.count])

int main(void) {
  struct vector rows[3];
  for (int r = 0; r < 3; r++)
    rows[r] = (struct vector){r + 1, calloc(r + 1, sizeof(int))};
  struct table table = {3, rows};
#pragma omp target map(tofrom: table)
  for (int r = 0; r < table.count; r++)
    table.rows[r].cells[r] = 10 + r;
  assert(table.rows == rows && rows[0].cells[0] == 10 && rows[2].cells[2] == 12);

  struct vector last = rows[2];
#pragma omp target
  last.cells[0] = last.length;
  assert(last.cells[0] == 3);

  int sum = 0;
#pragma omp target map(mapper(inputs), tofrom: rows[1:2]) map(from: sum)
  sum = rows[1].cells[1] + rows[2].cells[2];
  assert(sum == 23);

#pragma omp target enter data map(to: rows)
  rows[1].cells[0] = 40;
  rows[1].length = 1;
#pragma omp target update to(rows[1:1])
#pragma omp target update from(mapper(inputs): rows[1:1])
  assert(rows[1].length == 1 && rows[1].cells[0] == 40);
#pragma omp target
  rows[1].cells[0] += 2;
#pragma omp target exit data map(from: rows)
  assert(rows[1].cells[0] == 42);
}

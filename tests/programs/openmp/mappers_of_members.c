// Each member of a structure is mapped by its own default mapper.
// DEVICES: sim driver gpu
#include <assert.h>
#include <stdlib.h>

struct vector { int length, *cells, unmapped; };
#pragma omp declare mapper(struct vector v) map(to: v.length) map(v.cells[0:v.length])
struct cell { char tag; struct vector pair[2]; int flags : 3; };
struct mesh { int step; struct cell inner; struct { struct vector weights; }; double *extra; };
struct plain { int length, *cells; };

static struct vector vector(int length) { return (struct vector){length, calloc(length, sizeof(int)), 77}; }

static struct mesh mesh(void) { return (struct mesh){1, {'a', {vector(2), vector(3)}, 1}, {vector(4)}, calloc(1, sizeof(double))}; }

int main(void) {
  struct mesh one = mesh(), many[3] = {mesh(), mesh(), mesh()};
#pragma omp target
  one.step++, one.inner.flags++, one.inner.pair[1].cells[2] = one.weights.length, one.weights.length = 0;
  assert(one.step == 2 && one.inner.flags == 2 && one.inner.pair[1].cells[2] == 4);
  assert(one.weights.length == 4 && one.weights.unmapped == 77);

#pragma omp target enter data map(to: many[1:2])
  many[2].weights.cells[3] = 5;
#pragma omp target update to(many[2].weights)
#pragma omp target map(present, alloc: many[1:2])
  many[1].inner.pair[0].cells[1] = many[2].weights.cells[3], many[2].inner.tag++;
#pragma omp target exit data map(from: many[1:2])
  assert(many[1].inner.pair[0].cells[1] == 5 && many[2].inner.tag == 'b' && many[2].weights.unmapped == 77);

  struct plain plain = {2, calloc(2, sizeof(int))};
  {
#pragma omp declare mapper(struct mesh m) map(m, m.extra[0:1])
    // It leaves out the structure itself, which a region that names it still gets.
#pragma omp declare mapper(struct plain p) map(iterator(i = 0:p.length), tofrom: p.cells[i])
#pragma omp target
    one.weights.cells[0] = *one.extra = plain.cells[1] = plain.length;
    assert(one.weights.cells[0] == 2 && *one.extra == 2 && plain.cells[1] == 2);
  }
  // Those two are out of scope.
  plain.cells = 0;
#pragma omp target
  plain.length++;
  assert(plain.length == 3);
}

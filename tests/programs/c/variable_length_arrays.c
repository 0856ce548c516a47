// Variable-length arrays: their sizes, their indexing, and their release on every way out of a block.
#include <alloca.h>
#include <assert.h>
#include <string.h>

// A stack that kept this many arrays of this size would overflow.
enum { ROUNDS = 20000 };
volatile int bytes = 1 << 16;

static char *volatile latest;

static void touch(char *array) {
  latest = array;
  latest[0] = 1;
}

static int trace(int n, int matrix[n][n]) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += matrix[i][i];
  return sum;
}

static void sizes(int n) {
  typedef short row[n];
  int cube[2][n][3];
  n++;
  row rows[n];
  assert(sizeof(row) == 8 && sizeof rows == 40 && sizeof cube == 96 && sizeof cube[1] == 48);
  assert(sizeof(char[n++]) == 5 && n == 6);
  row *cursor = rows;
  cursor += 3;
  assert(--cursor - rows == 2 && (char *)cursor - (char *)rows == 16 && cursor - 2 == rows);
  assert(&cube[1][2][1] - &cube[0][0][0] == 19);

  int flat[36];
  for (int i = 0; i < 36; i++) flat[i] = i;
  assert(trace(n, (int(*)[n])flat) == 105);
}

static void structured_exits(void) {
  for (int i = 0; i < 3 * ROUNDS; i++) {
    char outer[bytes];
    touch(outer);
    if (i % 3 == 0) continue;
    while (i % 3 == 1) {
      char inner[bytes];
      touch(inner);
      break;
    }
    assert(outer[0] == 1);
  }
}

static void gotos(void) {
  int rounds = 0;
  char kept[bytes];
  memset(kept, 7, sizeof kept);
again : {
  char left[bytes];
  touch(left);
  if (++rounds < ROUNDS) goto again;
  goto forward;
}
forward:
  if (++rounds < 2 * ROUNDS) goto again;
before_declaration:;
  char redeclared[bytes];
  memset(redeclared, 0, 64);
  touch(redeclared);
  if (++rounds < 3 * ROUNDS) goto before_declaration;
  assert(kept[0] == 7 && kept[sizeof kept - 1] == 7);
}

static int last_of_squares(int n) {
  int squares[n];
  for (int i = 0; i < n; i++) squares[i] = i * i;
  return squares[n - 1];
}

static void allocas(void) {
  int *cells[4];
  for (int i = 0; i < 4; i++) *(cells[i] = alloca(sizeof(int))) = i;
  assert(*cells[0] == 0 && *cells[3] == 3);
}

int main(void) {
  sizes(4);
  structured_exits();
  gotos();
  allocas();
  assert(last_of_squares(10) == 81);
}

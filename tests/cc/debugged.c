// gdb stops at each line that has a comment of the form `EXPRESSION => VALUE; ...`, and must print those values.
#include <stdio.h>

struct node {
  struct node *next;
  const char *name;
  union {
    unsigned word;
    unsigned char bytes[4];
  };
  int low : 3, : 2;
  unsigned high : 9;
};

struct __attribute__((packed)) tight {
  char tag : 7;
  unsigned straddling : 30;
};

struct pair {
  float x, y;
};

double grid[2][3] = {{1, 2, 3}, {4, 5, 6.5}};
static long hidden = -7;
_Thread_local short own = 12;
volatile int sink;

static double scale(int factor, struct pair by) {
  static int calls = 40;
  sink = ++calls; // factor => 3; by => {x = 1.5, y = 2}; calls => 40
  return factor * by.x;
}

static void types(void) {
  struct node last = {0, "last", {0x04030201}, -2, 300}, first = {&last, "first"};
  struct tight tight = {5, 1000000007};
  struct opaque *unknown = 0;
  _Bool yes = 1;
  char letter = 'a';
  unsigned long long most = -1;
  long double third = 0.75L;
  double _Complex root = __builtin_complex(1.0, -2.0);
  double (*function)(int, struct pair) = scale;
  sink = own; // first.next->low => -2; last.high => 300; last.bytes[2] + 0 => 3; *first.next->name => 108 'l'
  sink = 1;   // tight.straddling => 1000000007; unknown => (struct opaque *) 0x0; yes => true; letter => 97 'a'
  sink = 2;   // most => 18446744073709551615; third => 0.75; root => 1 + -2i; function == scale => 1
  sink = 3;   // grid => {{1, 2, 3}, {4, 5, 6.5}}; hidden => -7; own => 12; sizeof(struct node) => 24
}

static void scopes(int n) {
  int x = 1;
  {
    sink = hidden; // x => 1; hidden => -7
    double x = 2.5;
    int hidden = 8;
    sink = x; // x => 2.5; hidden => 8
  }
  for (int x = 9; x < 10; x++)
    sink = x; // x => 9
  int rows[n][n];
  rows[0][0] = 5, rows[1][0] = 6;
  sink = x; // x => 1; hidden => -7; *rows => 5; rows[n] => 6
}

static void regions(int n) {
  static int kept = 17;
  int copied = 5, shared[2] = {10, 20}, sum = 100, i = -1, line[n];
  line[1] = 33;
#pragma omp parallel num_threads(2) firstprivate(copied, hidden)
#pragma omp single
  {
    int inner = shared[1] + n + line[1] + kept;
    copied++, hidden++;
    sink = inner; // inner => 72; copied => 6; hidden => -6; shared => {10, 20}; n => 2; line[1] => 33; kept => 17
  }
#pragma omp parallel for reduction(+ : sum) reduction(+ : shared[:2]) num_threads(2)
  for (i = 7; i < 8; i++)
    sum += i, shared[0]++; // i => 7; sum => 0; shared => {0, 0}
#pragma omp for private(copied)
  for (int j = 3; j < 4; j++) {
    copied = 50;
    sink = copied; // j => 3; copied => 50; sum => 107
  }
#pragma omp task shared(sum)
  sink = sum + copied + line[1]; // sum => 107; copied => 5; line[1] => 33
#pragma omp target teams distribute parallel for map(tofrom : shared) reduction(+ : sum)
  for (int k = 1; k < 2; k++)
    sum += shared[k] + copied; // k => 1; sum => 0; shared => {11, 20}; copied => 5
  sink = sum; // sum => 132; i => -1; copied => 5
}

int main(void) {
  printf("%g\n", scale(3, (struct pair){1.5, 2}));
  types();
  scopes(2);
  regions(2);
}

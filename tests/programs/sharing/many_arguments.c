// Six hundred captured scalars are more than a kernel's parameters can hold.
#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define SIXTY(F, p) TEN(F, p##0) TEN(F, p##1) TEN(F, p##2) TEN(F, p##3) TEN(F, p##4) TEN(F, p##5)
#define ALL(F) SIXTY(F, a) SIXTY(F, b) SIXTY(F, c) SIXTY(F, d) SIXTY(F, e) \
               SIXTY(F, f) SIXTY(F, g) SIXTY(F, h) SIXTY(F, i) SIXTY(F, j)
#define DECLARE(name) long name = ++next;
#define ADD(name) sum += name;

int main(void) {
  long next = 0, got[2];
  ALL(DECLARE)
#pragma omp target
  {
    long sum = 0, spare[9000];
    ALL(ADD)
#pragma omp parallel for
    for (int at = 0; at < 2; at++)
      spare[at] = sum + at, got[at] = spare[at];
  }
  return got[0] != 600 * 601 / 2 || got[1] != got[0] + 1;
}

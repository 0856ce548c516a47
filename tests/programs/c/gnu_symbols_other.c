static int square(int x) { return x * x; }
int far_square(int) __attribute__((alias("square")));
static const int factor = 7;
extern const int far_factor __attribute__((alias("factor")));

int undeclared(int);
int through_undeclared(int x) { return undeclared(x); }
int replaced(int x) { return 100 * x; }
int fallback(void) { return 2; }

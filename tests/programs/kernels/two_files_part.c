#pragma omp declare target
static int step(int value) { return value + 1; }
int tripled_successor(int value) { return 3 * step(value); }
#pragma omp end declare target

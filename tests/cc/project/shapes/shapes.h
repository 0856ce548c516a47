#pragma omp declare target
extern int scale;
#pragma omp end declare target

int square(int x);
int multiply(int a, int b);
int sum_of_squares(int n);
int never_linked(void);

// A plain loop that only adds to an integer is spread as a reduction, and one that looks at its sum is not.
#include "compare.h"

#define ROW for (int j = 0; j < n; j++)
#define VALUE b[i * n + j]
#define SUMMING(name, type, ...) KERNEL(name) { OUTER { type sum = i + 1; __VA_ARGS__; a[i] = sum; } }

SUMMING(adding, long, ROW sum += VALUE)
SUMMING(counting, int, ROW if (VALUE % 3) sum++)
SUMMING(both_ways, int, ROW if (VALUE % 3) sum -= 2; else sum = j + sum)
SUMMING(multiplying, unsigned, ROW sum *= VALUE | 1)
SUMMING(masking, long, sum = -1; ROW sum &= ~(1l << VALUE % 50))
SUMMING(nested, long, ROW for (int k = 0; k < 20; k++) sum ^= VALUE * k)
SUMMING(short_outer, long, for (int k = 0; k < 3; k++) ROW sum += VALUE * k)
SUMMING(cancelling, int, ROW sum += (j % 2 ? -1 : 1) * 2000000000)
SUMMING(two_sums, long, int odd = 0; ROW sum += VALUE, odd += VALUE & 1; sum *= odd)

SUMMING(mixed_operators, long, ROW sum += VALUE, sum ^= j)
SUMMING(alternating, long, ROW sum = VALUE - sum)
SUMMING(bounded, long, ROW if (sum < 900) sum += VALUE)
SUMMING(compacting, int, sum = 0; ROW if (VALUE % 2) b[i * n + sum++] = VALUE + 2)
SUMMING(running, long, ROW VALUE = sum += VALUE)
SUMMING(through_a_pointer, long, long *same = &sum; ROW sum += VALUE, VALUE = *same)

// Only one thread adds to the team's variable, so the others must not write it.
KERNEL(shared_by_threads) {
#pragma omp target teams num_teams(1) if(target: offload)
  {
    long sum = 0;
#pragma omp distribute parallel for
    for (int i = 0; i < rows; i++) ROW if (i == 3) sum += VALUE;
    a[0] = sum;
  }
}

KERNEL(deciding) {
  int any = 0, all = 1;
#pragma omp target teams distribute parallel for reduction(||: any) reduction(&&: all) if(target: offload)
  for (int i = 0; i < rows; i++) ROW {
    if (VALUE == 96) any = 1;
    if (VALUE == 200) all = 0;
  }
#pragma omp target if(offload)
  a[0] = any, a[1] = all;
}

int main(void) {
  Kernel *kernels[] = {adding,      counting,   both_ways, multiplying,       masking,           nested,
                       short_outer, cancelling, two_sums,  mixed_operators,   alternating,       bounded,
                       compacting,  running,    deciding,  through_a_pointer, shared_by_threads};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    compare(kernels[kernel], ROWS, COLUMNS, 0, -1), compare(kernels[kernel], 4, 5, 0, -1);
}

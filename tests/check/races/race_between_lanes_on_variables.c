// The lanes of one thread share its variables, unless a clause gives each its own.
enum { N = 16, LONG = 6000 };
static int a[N], far[LONG];

struct pair { int x, y; };
static int twice(int x) {
  int own[2];
  own[x % 2] = x;
  own[x % 2] *= 2;
  return own[x % 2];
}

int main(void) {
#pragma omp target
  {
    int before = 0, line[N + 1];
    line[0] = 1;
#pragma omp simd
    for (int j = 0; j < N; j++) {
      a[j] = before; // FINDS: data-race
      before = j;
    }
#pragma omp simd
    for (int j = 0; j < N; j++) line[j + 1] = line[j] + 1; // FINDS: data-race
  }
#pragma omp target
#pragma omp simd
  for (int j = 0; j < LONG; j++) far[j] = j > 5000 ? far[j - 1] : 0; // FINDS: data-race

#pragma omp target
  {
    int scratch, sum = 0, step = 0, last, counts[2] = {0};
    struct pair first = {1, 2};
#pragma omp simd reduction(+: sum, counts) linear(step) lastprivate(last)
    for (int j = 0; j < N; j++) {
      struct pair own = first;
      int picks[2] = {0, 0};
      own.x += j;
      picks[j % 2] += own.x;
      scratch = twice(j) + picks[j % 2];
      sum += last = scratch + step++;
      counts[j % 2]++;
    }
    a[0] = sum + last + counts[0];
  }
}

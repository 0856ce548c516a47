// The short loops are not worth a word.
enum { LONG = 20000, SHORT = 500 };
static float v[LONG];

#pragma omp declare target
static float series(int terms) {
  float sum = 0;
  for (int i = 1; i <= terms; i++)
    sum += 1.0f / i;
  return sum;
}
#pragma omp end declare target

int main(void) {
#pragma omp target parallel for map(from: v) // FINDS: idle-threads
  for (int i = 0; i < LONG; i++)
    v[i] = i;
  v[0]++;
#pragma omp target teams distribute map(v) // FINDS: idle-threads
  for (int i = 0; i < LONG; i++)
    v[i] *= 2;
  v[0]++;
#pragma omp target parallel for map(v[0:SHORT])
  for (int i = 0; i < SHORT; i++)
    v[i]++;
  v[0]++;
#pragma omp target map(v[0:SHORT])
  for (int i = 0; i < SHORT; i++)
    v[i]++;
  v[0]++;
  // Each thread has its own long loop.
#pragma omp target teams distribute parallel for map(from: v[0:32])
  for (int i = 0; i < 32; i++)
    v[i] = series(LONG);
}

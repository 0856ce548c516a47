// With 256 threads, each element would be one thread's alone.
int main(void) {
  int bins[256] = {0};
#pragma omp target parallel for
  for (int i = 0; i < 1024; i++)
    bins[i % 256] += i; // FINDS: data-race
}

// A private array that no stack could hold goes to the slab, for a team and for each thread.
enum { N = 100000 };

int main(void) {
  double got[3];
#pragma omp target map(from: got)
  {
    double alone[N]; // PLACED: alone global
    for (int i = 0; i < N; i += 1000)
      alone[i] = i;
    got[0] = alone[99000];
#pragma omp parallel for num_threads(2)
    for (int t = 1; t < 3; t++) {
      double own[N]; // PLACED: own global
      for (int i = 0; i < N; i += 1000)
        own[i] = i + t;
      got[t] = own[1000 * t];
    }
  }
  return got[0] != 99000 || got[1] != 1001 || got[2] != 2002;
}

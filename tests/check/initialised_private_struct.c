// Its own members need no probes, but a stray index, and a copy that brings in nothing, still show.
struct pair { int v[2]; };
static int get(const int *from) { return *from; }
static int past(const int *from) { return from[2]; } // FINDS: out-of-bounds
static int copied(const int *from) { return from[1]; } // FINDS: uninitialized-read
int main(void) {
  int sum = 0;
#pragma omp target map(tofrom: sum)
  {
    struct pair whole = {{1, 2}}, spoilt = {{1, 2}}, half;
    half.v[0] = 1;
    spoilt = half;
    sum = get(&whole.v[1]) + past(whole.v) + copied(spoilt.v);
  }
}

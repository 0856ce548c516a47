// The copy is innocent, and the use is not.
struct pair { int set, unset; };
int main(void) {
  struct pair a;
  int seen = 0;
#pragma omp target map(alloc: a) map(from: seen)
  {
    a.set = 1;
    struct pair b = a;
    seen = b.set;
    seen += b.unset; // FINDS: uninitialized-read
  }
}

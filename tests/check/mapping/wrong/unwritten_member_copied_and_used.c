// The copy is innocent, and the use is not.
struct pair { int set, unset; };
int main(void) {
  struct pair a, b;
  int seen = 0;
#pragma omp target map(alloc: a, b) map(from: seen)
  {
    a.set = 1;
    b = a;
    seen = b.set;
    seen += b.unset; // FINDS: uninitialized-read
  }
}

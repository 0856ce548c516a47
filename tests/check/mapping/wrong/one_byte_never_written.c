int main(void) {
  union { char bytes[4]; int whole; } u;
  int whole = 0;
#pragma omp target map(alloc: u) map(from: whole)
  {
    u.bytes[0] = u.bytes[1] = u.bytes[3] = 0;
    whole = u.whole; // FINDS: uninitialized-read
  }
}

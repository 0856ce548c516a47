// Both only read `order`, so the dependences put neither first.
int main(void) {
  int a[4] = {0}, b[4], order;
#pragma omp target map(from: a) nowait depend(in: order)
  for (int i = 0; i < 4; i++)
    a[i] = i;
#pragma omp target map(to: a) map(from: b) nowait depend(in: order)
  for (int i = 0; i < 4; i++)
    b[i] = a[i]; // FINDS: stale-read
#pragma omp taskwait
  return b[3] != 3;
}

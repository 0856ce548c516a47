// A team could copy the variable out before another has copied it in.
int main(void) {
  int x = 1;
#pragma omp target teams distribute firstprivate(x) lastprivate(x) // ERROR: cannot be in both
  for (int i = 0; i < 64; i++)
    x += i;
}

struct flags { unsigned low : 3, high : 20; };
int main(void) {
  struct flags flags;
#pragma omp target map(from: flags)
  {
    flags.low = 5;
    flags.high = flags.low + 1;
  }
  return flags.high != 6;
}

// What is read from a variable-length array must be read before the array is released.
int main(int argc, char **argv) {
  int got = 0;
#pragma omp target map(got)
  {
    int seen;
    {
      int first[8 + argc];
      for (int i = 0; i < 8; i++)
        first[i] = 10 * i;
      first[argc] = 5;
      seen = first[1] + first[2];
    }
    int second[4 + argc];
    for (int i = 0; i < 4; i++)
      second[i] = seen + i;
    got = second[argc];
  }
  return got != 26;
}

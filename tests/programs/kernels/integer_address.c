// A pointer is either a thread's own array or a constant address that has been through an integer.
unsigned char table[24] = {0, 0, 0, 0, 0, 0, 0, 70, 80};
#pragma omp declare target(table)

int main(int argc, char **argv) {
  int got = 0;
#pragma omp target map(got)
  {
    unsigned char own[16];
    for (int i = 0; i < 16; i++)
      own[i] = i;
    unsigned char *either = argc ? (unsigned char *)((unsigned long)table + 8 - 8) : own;
    got = either[6 + argc];
  }
  return got != 70;
}

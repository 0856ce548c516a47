// Running out of the call stack names the function and the option.
// DEVICES: sim
static long depth(int n) { return n ? 1 + 3 * depth(n - 1) % 7 : 0; } // FAULT: no room for a call of `depth`; raise --call-stack

int main(int argc, char **argv) {
  long got;
#pragma omp target map(from: got)
  got = depth(100000 * argc);
  return got < 0;
}

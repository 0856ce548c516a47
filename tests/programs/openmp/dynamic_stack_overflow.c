// Running out of the dynamic stack names the variable and the option.
// FLAGS: --dynamic-stack=1024
// DEVICES: sim
int main(int argc, char **argv) {
#pragma omp target
  {
    int line[argc + 300]; // FAULT: no room for `line`; raise --dynamic-stack
#pragma omp parallel for
    for (int i = 0; i < 300; i++)
      line[i] = i;
  }
}

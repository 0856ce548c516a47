// The last warp has one thread, and a logical reduction must not depend on the lanes that it lacks.
int main(int argc, char **argv) {
  unsigned long all = 1;
#pragma omp target parallel num_threads(33) reduction(&& : all)
  all = all && argc;
  return all != 1;
}

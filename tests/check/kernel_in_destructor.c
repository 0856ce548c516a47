// Destructors run after the runtime's own `atexit` handler.
static int copied(int given) {
  int result;
#pragma omp target map(from: result)
  result = given;
  return result;
}

__attribute__((destructor)) static void end(void) { copied(1); }

int main(void) { return copied(0); }

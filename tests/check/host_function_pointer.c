// SAYS: a function pointer that holds an address of the host's
static int twice(int x) { return 2 * x; }
struct method { int (*apply)(int); };

int main(void) {
  struct method method = {twice};
  int result = 0;
#pragma omp target map(to: method) map(from: result)
  result = method.apply(21); // FINDS: runtime-error
  return result != 42;
}

int outer(int x) {
  int inner(int y) { return x + y; } // UNSUPPORTED: a function inside a function
  return inner(1);
}

int main(void) {
  int sum = 1 + * ; // ERROR: expected
  return 0;
}

int first(int a) {
  if (a) {
    a++;
  return a;
}

int second(void) { // ERROR: this `{` lacks its `}`
  return 0;
}

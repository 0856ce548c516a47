int first(int a) {
  return a;
}
} // ERROR: this `}` closes nothing

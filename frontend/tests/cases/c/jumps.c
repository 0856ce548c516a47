int jumps(int n) {
  break; // ERROR: must be inside a loop or a `switch`
  case 1:; // ERROR: must be inside a `switch`
  goto finnish; // ERROR: did you mean `finish`?
  goto inside; // ERROR: cannot enter the scope of `array`
  goto within; // ERROR: cannot enter a statement expression
  n = ({ within: if (n) goto finish; 1; });
  {
    int array[n];
  inside:
    goto finish;
  }
  switch (n) {
  case 1 ... 5: continue; // ERROR: must be inside a loop
  case 3:; // ERROR: two cases for 3
  case n:; // ERROR: must be a constant
  default:;
    int later[n];
  case 7:; // ERROR: cannot enter the scope of `later`
  }
finish:
finish: // ERROR: defined twice
  return; // ERROR: must return `int`
}

typedef int Index;

int first(int a) {
  a = (a + 1; // ERROR: expected `)`, found `;`
  a = a * / 2; // ERROR: expected an expression, found `/`
  if (a >) { a++; } else { a--; } // ERROR: expected an expression, found `)`
  for (int i = 0, i < 3, i++) { a += i; } // ERROR: found `<`
  int list[] = {1, 2 3}; // ERROR: found `3`
  a = Index + 1; // ERROR: found the type name `Index`
  whlie (a) { a--; } // ERROR: did you mean `while`?
  a++;
  else a--; // ERROR: follows no `if`
  retrun 0; // ERROR: did you mean `return`?
}

// Functions without syntax errors are still checked.
int second(void) { return first(); } // ERROR: takes 1 argument

third(void) { return 0; } // ERROR: expected a type, found `third`
int fourth(void) { return third(); }

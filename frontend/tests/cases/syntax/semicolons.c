// A missing semicolon is put in, so the rest of the file is still checked.
struct point { int x, y } // ERROR: expected `;` after `y` // ERROR: expected `;` after `}`
int global // ERROR: expected `;` after `global`
int declared(int) // ERROR: expected `;` after `)`

int main(void) {
  int a = 1 // ERROR: expected `;` after `1`
  if (a) { a++; }
  a = declared(a) // ERROR: expected `;` after `)`
  a = globl; // ERROR: did you mean `global`?
  do a--; while (a) // ERROR: expected `;` after `)`
  return a // ERROR: expected `;` after `a`
}

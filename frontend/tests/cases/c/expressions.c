struct particle { double position; int flag : 1; };
double norm(const struct particle *particle);

double mistakes(struct particle one, struct particle *many, const int limit, double total) {
  int array[2], *pointer = array;
  totl += 1; // ERROR: did you mean `total`?
  totl += 2;
  sqrt(total); // ERROR: add `#include <math.h>`
  one.positon = 0; // ERROR: did you mean `position`?
  many.position = 0; // ERROR: write `->position`
  one->position = 0; // ERROR: write `.position`
  norm(one); // ERROR: take its address with `&`
  norm(many, 1); // ERROR: `norm` takes 1 argument, not 2
  total(); // ERROR: must be a function
  total = total % 2; // ERROR: `fmod`
  total = total ^ 2; // ERROR: `pow`
  total[0] = 1; // ERROR: must be an array or a pointer
  array[total] = 1; // ERROR: a subscript must be an integer
  array = pointer; // ERROR: cannot be changed as a whole
  limit++; // ERROR: `limit` is `const`
  1 = limit; // ERROR: not an object
  pointer = &one.flag; // ERROR: a bit-field has no address
  pointer = (int *)total; // ERROR: cannot cast `double` to `int *`
  pointer = &total; // WARNING: point to different types
  pointer = &limit; // WARNING: discards a qualifier
  pointer = limit; // WARNING: one is a pointer
  pointer = first + second; // ERROR: `first` is not declared // ERROR: `second` is not declared
  array[0:1] = 0; // ERROR: array section
  if (one) return 09; // ERROR: a condition must be // ERROR: must be octal
  if (total = 1) return 1f; // WARNING: write `==` // ERROR: needs a decimal point
  _Generic(total, int: 0); // ERROR: no association for `double`
  return pointer; // ERROR: `int *` is returned
}

int twice = 1;
int twice = 2; // ERROR: `twice` is defined twice
int kind;
long kind; // ERROR: declared again with another type, `long`
int visible(void);
static int visible(void); // ERROR: both with and without `static`
struct point { int x, y, x; }; // ERROR: `x` is defined twice
struct point unaffected;
struct unknown object; // ERROR: incomplete type `struct unknown`
union unknown *other; // ERROR: not of a `union`
struct bits { int wide : 33; }; // ERROR: from 1 to 32, not 33
struct early { int rest[]; int last; }; // ERROR: only the last member
int negative[-1]; // ERROR: length of this array is -1
int variable[kind]; // ERROR: must be a constant
char huge[1L << 62][4]; // ERROR: too large
int returns_array(void)[2]; // ERROR: cannot return `int[2]`
long float mixed; // ERROR: do not make a type
restrict double *misplaced; // ERROR: goes after the `*`
_Alignas(3) int odd; // ERROR: power of two
int computed = visible(); // ERROR: must be a constant
int listed[2] = {[2] = 1}; // ERROR: designates no element
int excess[1] = {1, 2}; // WARNING: no room
char text[2] = "abc"; // WARNING: too long
int plain[2] = 1; // ERROR: list in braces
_Static_assert(sizeof(int) == 8, "wide " "int"); // ERROR: static assertion failed: wide int
size_t count; // ERROR: add `#include <stddef.h>`
void takes(void, int); // ERROR: cannot have the type `void`

typedef struct vector { double x; } Vector;
vector *tagged; // ERROR: write `struct vector`

void locals(int n) {
  Vectr v; // ERROR: did you mean `Vector`?
  v.x = count + 1;
  int array[n] = {0}; // ERROR: cannot have an initializer
  static int kept[n]; // ERROR: must be a constant
  int n; // ERROR: `n` is defined twice
  struct { int n, rest[]; } grown = {1, {2}}; // ERROR: only in a whole static variable
}

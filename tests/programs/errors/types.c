// One run shows both errors.
struct point { int x, y; };

int main(void) {
  struct point p = {1, 2};
  int x = p + 1; // ERROR: struct point
  return p.z; // ERROR: `z`
}

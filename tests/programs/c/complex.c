// Complex arithmetic, and complex values passed to and from the C library.
#include <assert.h>
#include <complex.h>
#include <math.h>

static float complex twice_float(float complex z) { return z + z; }
static long double complex twice_long(long double complex z) { return 2 * z; }

static void arithmetic(double complex a, double complex b) {
  assert(a + b == 4 + 6 * I && a - b == -2 - 2 * I && a * b == -5 + 10 * I);
  assert(a * b / b == a && a * b / a == b && a / 2 == 0.5 + I && a / (2 * I) == 1 - 0.5 * I);
  assert(-a == -1 - 2 * I && ~a == 1 - 2 * I && a != ~a && a != 1);
  double complex huge = 0x1p1000 * a;
  assert(huge / huge == 1);
  assert((a *= I) == -2 + I && (a += 1) == -1 + I);
}

static void real_operands(double complex z, double infinity) {
  __real__ z = infinity;
  assert(cimag(2 * z) == 8 && cimag(z / 2) == 2 && cimag(1 - z) == -4 && cimag(z *= 3) == 12);
  __imag__ z = -0.0;
  assert(signbit(cimag(z + 1)) && signbit(cimag(z - 1)));
}

static void conversions(double complex z) {
  assert((double)z == 3 && (int)z == 3 && (float complex)z == z && (long double complex)z == z);
  assert(z - 3 && !(z - z) && (_Bool)(z - 3) == 1);
  double real = 2;
  real *= z;
  assert(real == 6 && (real > 0 ? z : 1) == z);
}

static void parts(double complex z) {
  __imag__ z = -1;
  __real__ z += 2;
  assert(z == 5 - I && __imag__(z * z) == -10 && creal(z) == 5 && cimag(z) == -1);
}

static void calls(double complex z) {
  assert(twice_float(z) == 6 + 8 * I && twice_long(z) == 6 + 8 * I);
  assert(cabs(z) == 5 && cabsf(z) == 5 && cabsl(z) == 5);
  assert(csqrt(z) == 2 + I && csqrtf(z) == 2 + I && csqrtl(z) == 2 + I);
}

int main(void) {
  static double complex table[] = {1 + 2 * I, 3 + 4 * I};
  arithmetic(table[0], table[1]);
  real_operands(table[1], INFINITY);
  conversions(table[1]);
  parts(table[1]);
  calls(table[1]);
}

// The device's <complex.h> agrees with the C library's, also at zeros, infinities and NaNs, and on both sides of each branch cut.
#include <complex.h>
#include <math.h>
#include <stdio.h>

#define FUNCTIONS(X) \
  X(cproj) X(cexp) X(clog) X(csqrt) X(csin) X(ccos) X(ctan) X(csinh) X(ccosh) X(ctanh) X(casin) X(cacos) X(catan) X(casinh) X(cacosh) X(catanh)
#define NAME(f) #f,
#define IN_DOUBLE(f) *to++ = f(z);

static const char *const names[] = {FUNCTIONS(NAME) "cpow", "csqrtf", "cexpf", "cpowf"};
static const double parts[] = {0, 1e-310, 1e-9, 0.3, 1, 1.7, 30, 710.2, 1e308, INFINITY, NAN};
enum { RESULTS = sizeof names / sizeof *names, FIRST_FLOAT = RESULTS - 3, PARTS = sizeof parts / sizeof *parts, POINTS = 4 * PARTS * PARTS };

static void evaluate(int point, double complex *to) {
  double x = parts[point / 4 % PARTS], y = parts[point / 4 / PARTS];
  double complex z = CMPLX(point & 1 ? -x : x, point & 2 ? -y : y), modest = x < 50 && y < 50 && x + y > 1e-20 ? z : 2;
  FUNCTIONS(IN_DOUBLE)
  *to++ = cpow(modest, CMPLX(1.5, -0.25));
  *to++ = csqrtf(modest);
  *to++ = cexpf(modest);
  *to++ = cpowf(modest, 2);
}

/* Beside a NaN, or at an infinite argument, C leaves some signs open. */
static int agrees(double found, double wanted, double size, double tolerance, int has_sign) {
  if (!has_sign)
    found = fabs(found), wanted = fabs(wanted);
  if (!isfinite(wanted))
    return found == wanted || (isnan(found) && isnan(wanted));
  return fabs(found - wanted) <= tolerance * size + 1e-320 && (tolerance > 1e-9 || !signbit(found) == !signbit(wanted));
}

int main(void) {
  static double complex found[POINTS][RESULTS];
#pragma omp target teams distribute parallel for map(from: found)
  for (int point = 0; point < POINTS; point++)
    evaluate(point, found[point]);
  int wrong = 0;
  for (int point = 0; point < POINTS; point++) {
    double complex wanted[RESULTS];
    evaluate(point, wanted);
    double x = parts[point / 4 % PARTS], y = parts[point / 4 / PARTS];
    for (int at = 0; at < RESULTS; at++) {
      double re = creal(wanted[at]), im = cimag(wanted[at]), tolerance = at < FIRST_FLOAT ? 1e-14 : 1e-5;
      double size = fmax(isfinite(re) ? fabs(re) : 0, isfinite(im) ? fabs(im) : 0);
      int has_sign = isfinite(x) && isfinite(y);
      if (agrees(creal(found[point][at]), re, size, tolerance, has_sign) && agrees(cimag(found[point][at]), im, size, tolerance, has_sign))
        continue;
      wrong = printf("%s(%s%g, %s%g) is (%.17g, %.17g), not (%.17g, %.17g)\n", names[at], point & 1 ? "-" : "", x, point & 2 ? "-" : "", y,
                     creal(found[point][at]), cimag(found[point][at]), re, im);
    }
  }
  return wrong != 0;
}

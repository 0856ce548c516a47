// The device's <complex.h> agrees with the host's.
#include <assert.h>
#include <complex.h>
#include <math.h>

enum { POINTS = 5, RESULTS = 6 };

static void evaluate(double complex z, double complex wide[RESULTS], float complex narrow[RESULTS]) {
  wide[0] = creal(z), wide[1] = cimag(z), wide[2] = conj(z);
  wide[3] = cabs(z), wide[4] = carg(z), wide[5] = cexp(z);
  narrow[0] = crealf(z), narrow[1] = cimagf(z), narrow[2] = conjf(z);
  narrow[3] = cabsf(z), narrow[4] = cargf(z), narrow[5] = cexpf(z);
}

static int is_near(double complex got, double complex wanted, double tolerance) {
  return got == wanted || cabs(got - wanted) <= tolerance * cabs(wanted);
}

int main(void) {
  double complex points[POINTS] = {3 + 4 * I, -0.5 - 2 * I, CMPLX(-1, -0.0), CMPLX(-1e30, 1), 1000};
  double complex wide[POINTS][RESULTS], wanted_wide[RESULTS];
  float complex narrow[POINTS][RESULTS], wanted_narrow[RESULTS];
#pragma omp target teams distribute parallel for map(from : wide, narrow)
  for (int i = 0; i < POINTS; i++)
    evaluate(points[i], wide[i], narrow[i]);
  for (int i = 0; i < POINTS; i++) {
    evaluate(points[i], wanted_wide, wanted_narrow);
    for (int k = 0; k < RESULTS; k++)
      assert(is_near(wide[i][k], wanted_wide[k], 1e-14) && is_near(narrow[i][k], wanted_narrow[k], 1e-5));
  }
}

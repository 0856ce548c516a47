#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define UNARY(X)                                                                                            \
  X(sqrt) X(fabs) X(floor) X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(acos) X(asin) X(atan) X(cos)    \
  X(sin) X(tan) X(acosh) X(asinh) X(atanh) X(cosh) X(sinh) X(tanh) X(exp) X(exp2) X(exp10) X(expm1) X(log)  \
  X(log10) X(log1p) X(log2) X(logb) X(ilogb) X(cbrt) X(erf) X(erfc) X(lgamma) X(tgamma) X(lrint) X(llrint)  \
  X(lround) X(llround)
#define BINARY(X) X(fmin) X(fmax) X(copysign) X(atan2) X(hypot) X(pow) X(fmod) X(remainder) X(nextafter) X(fdim)

typedef struct {
  int line;
  double wide, narrow;
} Result;
enum { MOST = 80 };

#define BOTH(wide, narrow) out[n++] = (Result){__LINE__, wide, narrow};
#define OF_ONE(name) BOTH(name(x), name##f(x))
#define OF_TWO(name) BOTH(name(x, y), name##f(x, y))

static int evaluate(Result *out, double x, double y) {
  int n = 0, i, j;
  double a, b;
  float c, d;
  UNARY(OF_ONE)
  BINARY(OF_TWO)
  BOTH(fma(x, y, x), fmaf(x, y, x))
  BOTH(ldexp(x, 3), ldexpf(x, 3))
  BOTH(scalbn(x, -3), scalbnf(x, -3))
  BOTH(scalbln(x, 1L << 40), scalblnf(x, -(1L << 40)))
  BOTH(frexp(x, &i), frexpf(x, &j))
  BOTH(i, j)
  BOTH(modf(x, &a), modff(x, &c))
  BOTH(a, c)
  BOTH(remquo(x, y, &i), remquof(x, y, &j))
  BOTH(i % 8, j % 8)
  sincos(x, &a, &b), sincosf(x, &c, &d);
  BOTH(a, c)
  BOTH(b, d)
  BOTH(nan(""), nanf(""))
  BOTH(labs((long)x) + llabs((long long)y), abs((int)x))
  BOTH(!!isnan(sqrt(x)) + 2 * !!isinf(x / 0.0) + 4 * !!signbit(x), fpclassify(c) + 8 * !!isfinite(logf(x)))
  return n;
}

static int agree(double got, double want, double tolerance) {
  return got == want || (isnan(got) && isnan(want)) || fabs(got - want) <= tolerance * fabs(want);
}

int main(void) {
  double inputs[] = {0.375, -0.75, 1.5, 2.5, -6.5, 21.25};
  int wrong = 0;
  for (int k = 0; k < 6; k++) {
    double x = inputs[k], y = inputs[(k + 2) % 6];
    Result got[MOST], want[MOST];
#pragma omp target map(from: got)
    evaluate(got, x, y);
    for (int i = 0, n = evaluate(want, x, y); i < n; i++)
      if (!agree(got[i].wide, want[i].wide, 1e-13) || !agree(got[i].narrow, want[i].narrow, 1e-5))
        wrong = printf("result %d (line %d) at %g, %g: %.17g and %.9g, not %.17g and %.9g\n", i, want[i].line, x,
                       y, got[i].wide, got[i].narrow, want[i].wide, want[i].narrow);
  }
  // These return a zero or a NaN as it is (C11 F.10).
  double zero = -0.0, not_a_number = NAN;
#pragma omp target map(wrong)
  {
#define KEEPS(name) wrong |= !signbit(name(zero)) || !isnan(name(not_a_number)) || !isnan(name##f(not_a_number));
    KEEPS(asin) KEEPS(atan) KEEPS(erf) KEEPS(expm1) KEEPS(sin) KEEPS(sinh) KEEPS(tan) KEEPS(tanh)
    wrong |= cosh(zero) != 1 || !isnan(cosh(not_a_number));
  }
  return wrong != 0;
}

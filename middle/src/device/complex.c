/* <complex.h> on the device. Infinities, NaNs and the signs of zeros follow Annex G of C11. The inverse functions and `ctanh` use the
 * formulas of Kahan's "Branch Cuts for Complex Elementary Functions". */

#define COMPLEX __builtin_complex
#define IS_FINITE __builtin_isfinite
#define IS_INFINITE __builtin_isinf
#define INFINITE __builtin_inf()

typedef double _Complex complex;

double asinh(double x), atan(double x), cosh(double x), fabs(double x), log(double x), log1p(double x), sinh(double x), sqrt(double x),
    tan(double x), tanh(double x), copysign(double x, double y), fma(double x, double y, double z), fmax(double x, double y),
    fmin(double x, double y);

/* These are computed in their own precision. `LIMIT` is a little below where `exp` overflows. */
#define SIMPLE_FUNCTIONS(real, f, LIMIT)                                                                   \
  real atan2##f(real y, real x), cos##f(real x), exp##f(real x), hypot##f(real x, real y), sin##f(real x); \
  real creal##f(real _Complex z) { return __real__ z; }                                                    \
  real cimag##f(real _Complex z) { return __imag__ z; }                                                    \
  real _Complex conj##f(real _Complex z) { return ~z; }                                                    \
  real cabs##f(real _Complex z) { return hypot##f(__real__ z, __imag__ z); }                               \
  real carg##f(real _Complex z) { return atan2##f(__imag__ z, __real__ z); }                               \
  real _Complex cexp##f(real _Complex z) {                                                                 \
    real x = __real__ z, y = __imag__ z, size = exp##f(x > LIMIT ? x / 2 : x), rest = x > LIMIT ? size : 1; \
    if (IS_INFINITE(x) && !IS_FINITE(y))                                                                   \
      return COMPLEX(size, x < 0 ? size : y - y);                                                          \
    /* Infinity times the sine of zero would be a NaN. */                                                  \
    return COMPLEX(size * cos##f(y) * rest, y == 0 ? y : size * sin##f(y) * rest);                         \
  }

SIMPLE_FUNCTIONS(double, , 709)
SIMPLE_FUNCTIONS(float, f, 88)

#define LN2 0.6931471805599453
#define HALF_PI 1.5707963267948966
/* Beside this, 1 is lost in rounding. */
#define LARGE 0x1p60

static complex swapped(complex z) { return COMPLEX(__imag__ z, __real__ z); }
static complex times_i(complex z) { return COMPLEX(-__imag__ z, __real__ z); }
static double larger_part(complex z) { return fmax(fabs(__real__ z), fabs(__imag__ z)); }

complex cproj(complex z) { return IS_INFINITE(larger_part(z)) ? COMPLEX(INFINITE, copysign(0, __imag__ z)) : z; }

complex csqrt(complex z) {
  double x = __real__ z, y = __imag__ z, most = larger_part(z);
  if (IS_INFINITE(y))
    return COMPLEX(INFINITE, y);
  if (IS_INFINITE(x))
    return x > 0 ? COMPLEX(x, copysign(y - y, y)) : COMPLEX(fabs(y - y), copysign(x, y));
  if (x == 0 && y == 0)
    return COMPLEX(0.0, y);
  double scale = most > 0x1p1000 ? 0.5 : most < 0x1p-900 ? 0x1p60 : 1, a = fabs(x) * scale * scale;
  double larger = sqrt((a + hypot(a, y * scale * scale)) / 2) / scale, smaller = fabs(y) / (2 * larger);
  return x >= 0 ? COMPLEX(larger, copysign(smaller, y)) : COMPLEX(smaller, copysign(larger, y));
}

/* log |z|, without overflow, and without cancellation near 1. */
static double log_of_size(complex z) {
  double x = __real__ z, y = __imag__ z, most = larger_part(z), least = fmin(fabs(x), fabs(y));
  if (most > 0.5 && most < 2 && x == x && y == y)
    return log1p(fma(least, least, fma(most, most, -1))) / 2;
  if (most > 0x1p1000)
    return log(hypot(x / 2, y / 2)) + LN2;
  return most < 0x1p-1000 ? log(hypot(x * 0x1p60, y * 0x1p60)) - 60 * LN2 : log(hypot(x, y));
}

complex clog(complex z) { return COMPLEX(log_of_size(z), carg(z)); }
complex cpow(complex z, complex w) { return w == 0 ? 1 : cexp(w * clog(z)); }

/* `factor` times cosh x, or times sinh x if `is_odd`, also where only that function would overflow. */
static double hyperbolic(int is_odd, double x, double factor) {
  if (fabs(x) < 700)
    return (is_odd ? sinh(x) : cosh(x)) * factor;
  double root = exp(fabs(x) / 2);
  return (is_odd ? copysign(root, x) : root) * (factor / 2) * root;
}

/* sinh z, or else cosh z. */
static complex sinh_or_cosh(int is_odd, complex z) {
  double x = __real__ z, y = __imag__ z, sine = sin(y), cosine = cos(y);
  if (y == 0)
    return is_odd ? COMPLEX(sinh(x), y) : COMPLEX(cosh(x), y * copysign(1, x));
  if (x == 0 && !IS_FINITE(y))
    return is_odd ? COMPLEX(x, sine) : COMPLEX(cosine, x);
  if (IS_INFINITE(x) && !IS_FINITE(y))
    return COMPLEX(INFINITE, sine);
  return COMPLEX(hyperbolic(is_odd, x, cosine), hyperbolic(!is_odd, x, sine));
}

complex csinh(complex z) { return sinh_or_cosh(1, z); }
complex ccosh(complex z) { return sinh_or_cosh(0, z); }
complex csin(complex z) { return swapped(csinh(swapped(z))); }
complex ccos(complex z) { return ccosh(times_i(z)); }

complex ctanh(complex z) {
  double x = __real__ z, y = __imag__ z;
  if (y == 0)
    return COMPLEX(tanh(x), y);
  if (!IS_FINITE(y))
    return IS_INFINITE(x) ? COMPLEX(copysign(1, x), copysign(0, y)) : COMPLEX(x == 0 ? x : y - y, y - y);
  if (fabs(x) > 22)
    return COMPLEX(copysign(1, x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x)));
  double t = tan(y), b = fma(t, t, 1), s = sinh(x), divisor = fma(b * s, s, 1);
  return COMPLEX(b * sqrt(fma(s, s, 1)) * s / divisor, t / divisor);
}

complex ctan(complex z) { return swapped(ctanh(swapped(z))); }

complex casin(complex z) {
  double x = __real__ z, y = __imag__ z;
  if (larger_part(z) > LARGE)
    return COMPLEX(atan2(x, fabs(y)), copysign(log_of_size(z) + LN2, y));
  if (x == 0)
    return COMPLEX(x, asinh(y));
  complex a = csqrt(COMPLEX(1 - x, -y)), b = csqrt(COMPLEX(1 + x, y));
  return COMPLEX(atan2(x, fabs(__real__ a * __real__ b - __imag__ a * __imag__ b)),
                 asinh(__real__ a * __imag__ b - __imag__ a * __real__ b));
}

complex cacos(complex z) {
  double x = __real__ z, y = __imag__ z;
  if (larger_part(z) > LARGE)
    return COMPLEX(atan2(fabs(y), x), copysign(log_of_size(z) + LN2, -y));
  if (x == 0)
    return COMPLEX(HALF_PI, -asinh(y));
  complex a = csqrt(COMPLEX(1 - x, -y)), b = csqrt(COMPLEX(1 + x, y));
  return COMPLEX(2 * atan2(__real__ a, __real__ b), asinh(__real__ b * __imag__ a - __imag__ b * __real__ a));
}

complex casinh(complex z) { return swapped(casin(swapped(z))); }

complex cacosh(complex z) {
  complex w = cacos(z);
  return COMPLEX(fabs(__imag__ w), copysign(__real__ w, __imag__ z));
}

complex catanh(complex z) {
  double x = __real__ z, y = __imag__ z, a = fabs(x), most = larger_part(z);
  if (most > LARGE && (x == x || IS_INFINITE(y))) {
    double half = hypot(x / 2, y / 2);
    return COMPLEX(IS_INFINITE(most) ? copysign(0, x) : x / half / half / 4, y == y ? copysign(HALF_PI, y) : y);
  }
  if (x == 0)
    return COMPLEX(x, atan(y));
  if (a == 1 && fabs(y) < 1 / LARGE)
    return COMPLEX(copysign((LN2 - log(fabs(y))) / 2, x), copysign(y == 0 ? 0 : HALF_PI / 2, y));
  return COMPLEX(copysign(log1p(4 * a / fma(y, y, (1 - a) * (1 - a))) / 4, x), atan2(2 * y, fma(-y, y, (1 - a) * (1 + a))) / 2);
}

complex catan(complex z) { return swapped(catanh(swapped(z))); }

#define IN_DOUBLE(name) \
  float _Complex name##f(float _Complex z) { return name(z); }

IN_DOUBLE(cproj) IN_DOUBLE(csqrt) IN_DOUBLE(clog)
IN_DOUBLE(csin) IN_DOUBLE(ccos) IN_DOUBLE(ctan) IN_DOUBLE(csinh) IN_DOUBLE(ccosh) IN_DOUBLE(ctanh)
IN_DOUBLE(casin) IN_DOUBLE(cacos) IN_DOUBLE(catan) IN_DOUBLE(casinh) IN_DOUBLE(cacosh) IN_DOUBLE(catanh)

float _Complex cpowf(float _Complex z, float _Complex w) { return cpow(z, w); }

// The real floating types: precision, conversions, signed zeros and NaNs.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

volatile double zero = 0, one = 1;

static long double halve(long double value) { return value / 2; }

static void precision(void) {
  float single = one;
  assert(single + FLT_EPSILON / 2 == 1 && single + (double)FLT_EPSILON / 2 > 1);
  long double extended = one;
  assert(extended + LDBL_EPSILON > 1 && (double)(extended + LDBL_EPSILON) == 1);
  assert(halve(LDBL_MAX) > DBL_MAX && extended++ == 1 && --extended == 1);
  char text[32];
  snprintf(text, sizeof text, "%.19Lf %g", extended / 3, single / 4);
  assert(strcmp(text, "0.3333333333333333333 0.25") == 0);
}

static void conversions(void) {
  assert((int)(one * -2.9) == -2 && (unsigned char)(one * 200.9) == 200);
  assert((unsigned long)(one * 0x1.8p63) == 0xc000000000000000);
  unsigned long largest = ULONG_MAX - (long)zero;
  assert((double)largest == 0x1p64 && (float)largest == 0x1p64f && (long double)largest == 0x1p64L - 1);
  assert((double)(signed char)largest == -1 && (double)(unsigned)largest == 4294967295.0);
  assert((_Bool)(one / 4) == 1 && (_Bool)-zero == 0);
}

static void special_values(void) {
  double nan = zero / zero;
  assert(nan != nan && !(nan == nan) && !(nan < 1) && !(nan >= 1) && !(nan <= 1) && !(nan > 1));
  assert(nan && !!nan == 1 && isnan(nan) && isinf(one / zero) && !isfinite(-one / zero));
  assert(-zero == zero && signbit(-zero) && !signbit(zero - zero));
  assert(signbit((float)-zero) && signbit(-LDBL_MIN * one) && !signbit(LDBL_MAX * one));
  assert(fabs(-one) == 1 && __builtin_fabsl(-one) == 1 && !signbit(__builtin_fabsf(-zero)));
}

int main(void) {
  precision();
  conversions();
  special_values();
}

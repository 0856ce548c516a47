// Each function of math.h gives on the device what it gives on the host, to within a few digits' rounding.
#include "math_functions.h"

// Nothing here says that the device needs it.
#include "shapes.h"

int square(int x) { return multiply(x, x); }

// ENV: FERRY_LIBDEVICE=none
#include "math_functions.h"

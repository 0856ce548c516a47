#define LIMIT 1
#define LIMIT 2 // WARNING: `LIMIT` is redefined
#define PAIR(a, b) a, b
int pair[] = {PAIR(1)}; // ERROR: takes 2 arguments
#include "absent.h" // ERROR: cannot find the header `absent.h`

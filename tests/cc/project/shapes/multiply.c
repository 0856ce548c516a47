#include "shapes.h"

int scale = 2;

// main.c and sum.c have functions of this name too.
static int run(int a, int b) { return a * b; }

int multiply(int a, int b) { return scale * run(a, b); }

[[clang::musttail]] static int first[2][2]; // UNSUPPORTED: the attribute `clang::musttail`
int second = 2i; // UNSUPPORTED: complex integers
float third = 1.0f16i; // UNSUPPORTED: complex numbers of `_Float16`
double fourth = 1.5DD; // UNSUPPORTED: decimal floats

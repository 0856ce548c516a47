typedef int __attribute__((may_alias)) Bits;
int bits_of(float *x) { return *(Bits *)x; }

_Complex _Float16 small; // UNSUPPORTED: complex numbers of `_Float16`
_Complex int gaussian; // UNSUPPORTED: complex integers
int renamed(void) __asm__("other_name") __attribute__((nothrow, noinlin)); // WARNING: did you mean `noinline`?
int chosen(void) __attribute__((ifunc("choose"))); // UNSUPPORTED: the `ifunc` attribute
asm(".text"); // UNSUPPORTED: assembly outside a function

typedef int loose __attribute__((aligned(1))); // UNSUPPORTED: lowers its type's alignment
_Complex int gaussian; // UNSUPPORTED: complex integers
int renamed(void) __asm__("other_name") __attribute__((nothrow, noinlin)); // WARNING: did you mean `noinline`?
int placed __attribute__((section("mine"))); // UNSUPPORTED: the `section` attribute
asm(".text"); // UNSUPPORTED: assembly outside a function

typedef float four __attribute__((vector_size(16))); // UNSUPPORTED: the `vector_size` attribute
typedef int loose __attribute__((aligned(1))); // UNSUPPORTED: lowers its type's alignment
_Complex int gaussian; // UNSUPPORTED: complex integers
int renamed(void) __asm__("other_name") __attribute__((nothrow, noinlin)); // WARNING: did you mean `noinline`?

void function(int x, void *target) {
  int guard __attribute__((cleanup(function))); // UNSUPPORTED: the `cleanup` attribute
  __asm__ volatile("" ::: "memory"); // UNSUPPORTED: inline assembly
  if (x) asm("nop"); // UNSUPPORTED: inline assembly
  __builtin_add_overflow(x, 1, &x); // UNSUPPORTED: the builtin `__builtin_add_overflow`
  target = &&label; // UNSUPPORTED: the address of a label
label:
  goto *target; // UNSUPPORTED: computed `goto`
}

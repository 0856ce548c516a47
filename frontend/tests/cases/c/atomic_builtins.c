#include <stdatomic.h>

_Static_assert(__atomic_always_lock_free(8, 0) && !__atomic_always_lock_free(3, 0), "a constant");
_Static_assert(_Generic(atomic_load((const atomic_short *)0), short: 1), "the object's type");

struct pair { int a, b; };

void mistakes(int x, const int *fixed, void *raw, _Bool *flag, double *real, long *wide, int **pointer) {
  __atomic_load_n(&x); // ERROR: `__atomic_load_n` takes 2 arguments, not 1
  __sync_synchronize(x); // ERROR: takes 0 arguments, not 1
  atomic_load(x); // ERROR: must be a pointer to an object of a known type
  atomic_load(raw); // ERROR: must be a pointer to an object of a known type
  atomic_store(fixed, 1); // ERROR: an object that can be changed
  atomic_load_explicit(&x, 1.0); // ERROR: a memory order must be an integer
  atomic_fetch_add(flag, 1); // ERROR: cannot update `_Bool`
  atomic_fetch_or(real, 1); // ERROR: cannot update `double`
  atomic_compare_exchange_strong(wide, &x, 1); // ERROR: must be `long *`, not `int *`
  __atomic_load(&x, fixed, 0); // ERROR: must be `int *`, not `const int *`
  __sync_fetch_and_or(pointer, 1); // UNSUPPORTED: atomic bitwise operations on pointers
  atomic_load((struct pair *)raw); // UNSUPPORTED: atomic operations on `struct pair`
  atomic_load((__int128 *)raw); // UNSUPPORTED: atomic operations on `__int128`
  __atomic_fetch_max(&x, 1, 0); // UNSUPPORTED: the builtin `__atomic_fetch_max`
}

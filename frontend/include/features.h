/* With `__OPTIMIZE__`, the C library's own would turn on inline functions that need GCC's builtins. */
#pragma push_macro("__OPTIMIZE__")
#undef __OPTIMIZE__
#include_next <features.h>
#pragma pop_macro("__OPTIMIZE__")

int variable, elsewhere(void);
int function(void) { return 0; }
__attribute__((weak)) int weak(void) { return 0; }
int a(void) __attribute__((alias("elsewhere"))); // ERROR: `elsewhere` must be defined in this file
int b(void) __attribute__((alias("variable"))); // ERROR: not the same kind of symbol
int c(void) __attribute__((alias("weak"))); // UNSUPPORTED: an alias of a weak definition
int d(void) __attribute__((alias("d"))); // ERROR: `d` must be defined in this file
__attribute__((alias("function"))) int e(void) { return 1; } // ERROR: both a definition and `alias`

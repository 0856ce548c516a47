int placed __attribute__((section("one")));
int placed __attribute__((section("two"))); // ERROR: already in the section `one`
int flagged __attribute__((section(".a,\"aw\""))); // UNSUPPORTED: as a name for the linker
int numbered __attribute__((section(1))); // ERROR: needs a string
void late(void) __attribute__((constructor(65536))); // ERROR: a priority must be from 0 to 65535
void absent(void) __attribute__((weak));
int is_there = absent ? 1 : 0; // ERROR: constant
void f(void) { int local __attribute__((section("one"))); } // ERROR: is automatic

static int unused(void);
static int missing(void);
int main(void) { return missing(); } // ERROR: `missing` is `static`, but never defined

int f(void), n;
#pragma omp declare target enter(f) indirect(n) // ERROR: must be a constant
#pragma omp declare target enter(f) indirect device_type(nohost) // ERROR: needs `device_type(any)`
#pragma omp declare target indirect // ERROR: needs an `enter` clause

#pragma omp declare target // ERROR: never ends
int on_device;

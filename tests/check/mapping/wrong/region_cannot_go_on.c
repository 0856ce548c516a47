// SAYS: the checker ends the run in this region
int main(void) {
  int is_ready = 1, *flag = &is_ready;
#pragma omp target // FINDS: runtime-error
  while (!*(volatile int *)flag) {} // FINDS: unmapped-access
}

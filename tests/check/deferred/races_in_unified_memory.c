#pragma omp requires unified_shared_memory
int a[10], b[10];
int main(void) {
#pragma omp target nowait
  a[0] = b[0] + 1;
  a[1] = b[0];
  a[2] = a[0]; // FINDS: data-race
  b[0] = 1;    // FINDS: data-race
#pragma omp target
  b[1] = a[0]; // FINDS: data-race
#pragma omp taskwait
  a[3] = a[0];
}

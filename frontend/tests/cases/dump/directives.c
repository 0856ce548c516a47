#pragma omp requires atomic_default_mem_order(seq_cst)
#pragma omp declare target
int on_device;
void device_function(void) { static int calls; }
#pragma omp end declare target
int linked, per_thread;
#pragma omp declare target link(linked)
#pragma omp threadprivate(per_thread)
struct matrix { double *values, **rows; };

void directives(int n, struct matrix *m, char *end) {
  double grid[4][n], sum;
  unsigned u;
#pragma omp target teams distribute parallel for collapse(2) reduction(max: sum) if(parallel: n > 1) \
    map(always, to: m->values[:n], m->rows[1][2:n]) map(grid[1:][:]) schedule(monotonic: static, 4)
  for (u = n; 0 < u; u -= 2) {
    for (char *p = end; p != end - 8; --p) continue;
  }
#pragma omp target exit data map(grid[2]) depend(inout: sum) nowait
#pragma omp allocate(sum) allocator(omp_pteam_mem_alloc)
#pragma omp parallel sections proc_bind(close) copyin(per_thread)
  {
    n++;
#pragma omp section
#pragma omp critical(name)
    n--;
  }
}

void atomics(short x, long v, double *p) {
#pragma omp atomic relaxed
  p[v] += x;
#pragma omp atomic
  x = 3 - x;
#pragma omp atomic read
  v = x;
#pragma omp atomic capture
  v = x++;
#pragma omp atomic capture
  { x <<= 2; v = x; }
#pragma omp atomic capture
  { v = x; x = 0; }
#pragma omp atomic
  p--;
}

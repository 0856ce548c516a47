struct vector { int length; double *data; };
struct best { double value; int index; };
void start(struct best *private, struct best *original);

#pragma omp declare mapper(struct vector v) map(v, v.data[0:v.length])
#pragma omp declare mapper(header: struct vector v) map(to: v.length)
#pragma omp declare reduction(max: struct best: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, omp_orig.index})
#pragma omp declare reduction(first: struct best: omp_out = omp_in) initializer(start(&omp_priv, &omp_orig))
#pragma omp declare reduction(sum: int, long: omp_out += omp_in)

void declared(struct vector *vectors, struct best a, struct best b, long n, double x, double *p) {
  int array[4];
#pragma omp target update to(vectors[0:n]) from(mapper(header): vectors[1])
#pragma omp parallel reduction(max: a, x) reduction(first: b) reduction(sum: n, array)
  {
#pragma omp cancel parallel if(n)
#pragma omp cancellation point parallel
  }
#pragma omp target data use_device_addr(x, array[:], p[0:n])
#pragma omp target has_device_addr(x, p[:n]) is_device_ptr(array)
  ;
}

void loops(int n, int last) {
#pragma omp for simd collapse(2) lastprivate(conditional: last)
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++)
#pragma omp ordered simd
      last = j;
#pragma omp for ordered
  for (int i = 1; i < n; i++) {
#pragma omp ordered doacross(sink: omp_cur_iteration - 1)
  }
#pragma omp for ordered(2)
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
#pragma omp ordered depend(sink: i - 1, j)
#pragma omp ordered doacross(source:)
    }
}

void compare(int x, int e, int d, long v, char r) {
#pragma omp atomic compare
  x = x < e ? e : x;
#pragma omp atomic compare capture
  { if (e < x) { x = e; } v = x; }
#pragma omp atomic compare capture fail(acquire)
  { v = x; x = x == e ? d : x; }
#pragma omp atomic compare capture weak
  { r = x == e; if (r) { x = d; } else { v = x; } }
}

// A matrix product by cuBLAS, between two kernels. The data stays on the device throughout.
//
//   ferry run cublas.c -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcublas
//
// `use_device_ptr` gives cuBLAS the device's addresses. `interop` gives it a stream, and `depend` orders that stream
// with the kernels. Without a GPU there is no stream, and a kernel multiplies instead.
#include <cublas_v2.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 96 };

static void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS)
    return;
  fprintf(stderr, "cuBLAS failed: %s\n", cublasGetStatusString(status));
  exit(1);
}

// c = a b, with each matrix stored by columns.
static void multiply_by_cublas(omp_interop_t cuda, double *a, double *b, double *c) {
  const double one = 1, zero = 0;
  cublasHandle_t cublas;
  check(cublasCreate(&cublas));
  check(cublasSetStream(cublas, omp_get_interop_ptr(cuda, omp_ipr_targetsync, NULL)));

  // What enters the stream from here on runs after the kernel that fills a and b.
#pragma omp interop use(cuda) depend(in: a[0], b[0])
#pragma omp target data use_device_ptr(a, b, c)
  check(cublasDgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, b, N, &zero, c, N));
  // What reads c from here on runs after the stream's work.
#pragma omp interop use(cuda) depend(out: c[0])

  check(cublasDestroy(cublas));
}

static void multiply_by_kernel(double *a, double *b, double *c) {
#pragma omp target teams distribute parallel for collapse(2) depend(in: a[0], b[0]) depend(out: c[0])
  for (int column = 0; column < N; column++)
    for (int row = 0; row < N; row++) {
      double sum = 0;
      for (int k = 0; k < N; k++)
        sum += a[k * N + row] * b[column * N + k];
      c[column * N + row] = sum;
    }
}

int main(void) {
  double *a = malloc(N * N * sizeof *a), *b = malloc(N * N * sizeof *b), *c = malloc(N * N * sizeof *c);
  omp_interop_t cuda;
#pragma omp interop init(prefer_type("cuda"), targetsync: cuda)

#pragma omp target data map(alloc: a[:N * N], b[:N * N]) map(from: c[:N * N])
  {
#pragma omp target teams distribute parallel for collapse(2) nowait depend(out: a[0], b[0])
    for (int column = 0; column < N; column++)
      for (int row = 0; row < N; row++) {
        a[column * N + row] = row + column;
        b[column * N + row] = column;
      }

    if (cuda != omp_interop_none)
      multiply_by_cublas(cuda, a, b, c);
    else
      multiply_by_kernel(a, b, c);

#pragma omp target teams distribute parallel for depend(inout: c[0])
    for (int i = 0; i < N * N; i++)
      c[i] += 1;
  }

  int wrong = 0;
  for (int column = 0; column < N; column++)
    for (int row = 0; row < N; row++)
      wrong += c[column * N + row] != column * (N * row + N * (N - 1) / 2) + 1;
  printf("%s: %d of %d elements are wrong\n", cuda != omp_interop_none ? "cuBLAS" : "no GPU", wrong, N * N);

#pragma omp interop destroy(cuda)
  free(a), free(b), free(c);
  return wrong != 0;
}

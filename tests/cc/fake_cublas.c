// What samples/libraries/cublas.c needs of cuBLAS, for the stand-in driver. As in the real one, the product is
// only put in the stream.
#include <cublas_v2.h>
#include <cuda.h>
#include <stdlib.h>

static CUstream stream;

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  CUcontext context = NULL;
  cuCtxGetCurrent(&context);
  return context ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t chosen) {
  stream = chosen;
  return stream ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t turn_a, cublasOperation_t turn_b, int m, int n,
                           int k, const double *alpha, const double *a, int lda, const double *b, int ldb,
                           const double *beta, double *c, int ldc) {
  size_t bytes = n * n * sizeof *a;
  double *x;
  if (cuMemAllocHost((void **)&x, 3 * bytes))
    return CUBLAS_STATUS_ALLOC_FAILED;
  double *y = x + n * n, *product = y + n * n;
  if (cuMemcpyDtoHAsync(x, (CUdeviceptr)a, bytes, stream) || cuMemcpyDtoHAsync(y, (CUdeviceptr)b, bytes, stream) ||
      cuStreamSynchronize(stream))
    return CUBLAS_STATUS_MAPPING_ERROR;
  for (int i = 0; i < n * n; i++) {
    product[i] = 0;
    for (int j = 0; j < n; j++)
      product[i] += x[j * n + i % n] * y[i / n * n + j];
  }
  return cuMemcpyHtoDAsync((CUdeviceptr)c, product, bytes, stream) ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) { return CUBLAS_STATUS_SUCCESS; }

const char *cublasGetStatusString(cublasStatus_t status) { return "an error of the fake"; }

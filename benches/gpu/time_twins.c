/* Times one kernel of twins.cu as its workload times itself: the same inputs, already on the device, and the
 * best of several calls, each with its wait. The results are checked in the simulator's tests, not here.
 *
 * usage: time_twins MODULE NAME SIZE REPETITIONS */
#include <cuda.h>
#include <string.h>

#include "../workloads/workload.h"

#define CHECK(call)                                                            \
  do {                                                                         \
    CUresult result_ = (call);                                                 \
    if (result_ != CUDA_SUCCESS) {                                             \
      fprintf(stderr, "%s failed with %d\n", #call, result_);                  \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

/* Declares `name`, a device array whose element `i` is `value`. */
#define INPUT(name, type, count, value)                                        \
  type *name##_host = malloc(sizeof(type) * (count));                          \
  for (int i = 0; i < (count); i++)                                            \
    name##_host[i] = (value);                                                  \
  CUdeviceptr name = upload(name##_host, sizeof(type) * (count))

#define LAUNCH(blocks, threads, ...) launch((Shape){blocks, 1, 1}, (Shape){threads, 1, 1}, (void *[]){__VA_ARGS__})
#define TIME(call)                                                             \
  double best = 0;                                                             \
  BEST_OF(best, repetitions, call; CHECK(cuStreamSynchronize(stream)))         \
  return best

typedef struct { unsigned x, y, z; } Shape;

static CUfunction kernel;
static CUstream stream;
static int repetitions, resident_blocks;

static int blocks_for(int count, int each) { return (count + each - 1) / each; }
static int at_most_resident(int blocks) { return blocks < resident_blocks ? blocks : resident_blocks; }

static CUdeviceptr allocate(size_t bytes) {
  CUdeviceptr address;
  CHECK(cuMemAlloc(&address, bytes));
  return address;
}

static CUdeviceptr upload(void *host, size_t bytes) {
  CUdeviceptr address = allocate(bytes);
  CHECK(cuMemcpyHtoDAsync(address, host, bytes, stream));
  CHECK(cuStreamSynchronize(stream));
  free(host);
  return address;
}

static void launch(Shape grid, Shape block, void **parameters) {
  CHECK(cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, stream, parameters, NULL));
}

/* A reduction's call includes zeroing its result and reading it back. */
static void reduce(CUdeviceptr result, int blocks, void **parameters) {
  static double zero, value;
  CHECK(cuMemcpyHtoDAsync(result, &zero, sizeof zero, stream));
  launch((Shape){blocks, 1, 1}, (Shape){256, 1, 1}, parameters);
  CHECK(cuMemcpyDtoHAsync(&value, result, sizeof value, stream));
}

static double triad(int n) {
  INPUT(b, double, n, noise(i));
  INPUT(c, double, n, noise(i + n));
  CUdeviceptr a = allocate(sizeof(double) * n);
  double s = 3;
  TIME(LAUNCH(blocks_for(n, 256), 256, &n, &a, &b, &c, &s));
}

static double dot(int n) {
  INPUT(a, double, n, noise(i));
  INPUT(b, double, n, noise(i + n));
  CUdeviceptr sum = allocate(sizeof(double));
  TIME(reduce(sum, at_most_resident(blocks_for(n, 256)), (void *[]){&n, &a, &b, &sum}));
}

static double jacobi(int n) {
  INPUT(grid, double, n * n, noise(i));
  CUdeviceptr next = allocate(sizeof(double) * n * n), change = allocate(sizeof(double));
  TIME(reduce(change, at_most_resident(n - 2), (void *[]){&n, &next, &grid, &change}));
}

static double softmax(int rows) {
  INPUT(in, float, rows * 1000, 8 * noise(i));
  CUdeviceptr out = allocate(sizeof(float) * rows * 1000);
  TIME(LAUNCH(rows, 128, &out, &in));
}

static double spmv(int n) {
  int count = 0;
  INPUT(start, int, n + 1, i == 0 ? 0 : (count += (int)(200 * noise(i - 1))));
  INPUT(column, int, count, n * noise(i + 7));
  INPUT(value, double, count, noise(i));
  INPUT(x, double, n, noise(i + 11));
  CUdeviceptr y = allocate(sizeof(double) * n);
  TIME(LAUNCH(blocks_for(n, 4), 128, &n, &start, &column, &value, &x, &y));
}

static double matmul(int n) {
  INPUT(a, float, n * n, noise(i));
  INPUT(b, float, n * n, noise(i + n * n));
  CUdeviceptr c = allocate(sizeof(float) * n * n);
  TIME(launch((Shape){n / 16, n / 16, 1}, (Shape){16, 16, 1}, (void *[]){&n, &c, &a, &b}));
}

static double histogram(int n) {
  INPUT(data, unsigned char, n, 256 * noise(i));
  INPUT(bins, unsigned, 256, 0);
  TIME(LAUNCH(blocks_for(n, 16384), 256, &n, &data, &bins));
}

static double callee(int rows) {
  INPUT(in, float, rows * 512, noise(i));
  CUdeviceptr out = allocate(sizeof(float) * rows * 512);
  TIME(LAUNCH(rows, 128, &out, &in));
}

static double scratch(int rows) {
  INPUT(in, double, rows * 32768, noise(i));
  int blocks = at_most_resident(rows);
  CUdeviceptr out = allocate(sizeof(double) * rows * 32768), pool = allocate(sizeof(double) * blocks * 32768);
  TIME(LAUNCH(blocks, 256, &rows, &out, &in, &pool));
}

static double nbody(int n) {
  INPUT(bodies, float, 4 * n, i % 4 == 3 ? noise(i) / n : noise(i));
  CUdeviceptr out = allocate(sizeof(float) * 3 * n);
  TIME(LAUNCH(blocks_for(n, 128), 128, &n, &out, &bodies));
}

static double stencil(int n) {
  INPUT(grid, double, n * n * n, noise(i));
  CUdeviceptr next = allocate(sizeof(double) * n * n * n);
  Shape blocks = {blocks_for(n - 2, 32), blocks_for(n - 2, 8), n - 2};
  TIME(launch(blocks, (Shape){32, 8, 1}, (void *[]){&n, &next, &grid}));
}

static double transpose(int n) {
  INPUT(in, float, n * n, noise(i));
  CUdeviceptr out = allocate(sizeof(float) * n * n);
  TIME(launch((Shape){blocks_for(n, 32), blocks_for(n, 32), 1}, (Shape){32, 8, 1}, (void *[]){&n, &out, &in}));
}

static double lookup(int n) {
  int points = 4096;
  INPUT(tables, double, 4 * 64 * points, i % 4 ? noise(i) : (i / 4 % points + noise(i) / 2) / points);
  INPUT(density, double, 64, noise(i));
  CUdeviceptr total = allocate(sizeof(double));
  TIME(reduce(total, blocks_for(n, 256), (void *[]){&n, &points, &tables, &density, &total}));
}

static double one_launch(int launches) {
  INPUT(counter, int, 1, 0);
  TIME(for (int i = 0; i < launches; i++) {
    LAUNCH(1, 1, &counter);
    CHECK(cuStreamSynchronize(stream));
  }) / launches;
}

static const struct { const char *name; double (*time)(int size); } TWINS[] = {
    {"triad", triad},         {"dot", dot},             {"jacobi", jacobi},   {"softmax", softmax},
    {"spmv", spmv},           {"matmul", matmul},       {"callee", callee},   {"scratch", scratch},
    {"histogram", histogram}, {"nbody", nbody},         {"stencil", stencil}, {"lookup", lookup},
    {"transpose", transpose}, {"launch", one_launch},
};

/* A cubin, or PTX with the zero that ends it. */
static void *read_module(const char *path) {
  FILE *file = fopen(path, "rb");
  long bytes = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char *image = bytes < 0 ? NULL : calloc(bytes + 1, 1);
  if (!image || fseek(file, 0, SEEK_SET) != 0 || fread(image, 1, bytes, file) != (size_t)bytes) {
    perror(path);
    exit(1);
  }
  fclose(file);
  return image;
}

static void open_device(const char *module_path, const char *name) {
  CUdevice device;
  CUcontext context;
  CUmodule module;
  int multiprocessors;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
  CHECK(cuModuleLoadDataEx(&module, read_module(module_path), 0, NULL, NULL));
  CHECK(cuModuleGetFunction(&kernel, module, name));
  resident_blocks = 8 * multiprocessors;
}

int main(int argc, char **argv) {
  for (size_t twin = 0; argc == 5 && twin < sizeof TWINS / sizeof *TWINS; twin++)
    if (strcmp(TWINS[twin].name, argv[2]) == 0) {
      open_device(argv[1], argv[2]);
      repetitions = atoi(argv[4]);
      fprintf(stderr, "best %.9f s\n", TWINS[twin].time(atoi(argv[3])));
      return 0;
    }
  fputs("usage: time_twins MODULE NAME SIZE REPETITIONS\n", stderr);
  return 2;
}

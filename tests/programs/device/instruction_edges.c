// Runs the simulator's table of edge values through the driver, so that a GPU can confirm or refute it.
// DEVICES: driver gpu
// FLAGS: -O1
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct edge {
  int arch;
  const char *code;
  unsigned long want;
} edges[] = {
#include "instruction_edges.h"
};

static void *driver;

#define CALL(function, ...)                                           \
  do {                                                                \
    int status = ((int (*)())dlsym(driver, #function))(__VA_ARGS__);  \
    if (status) exit(printf("%s: error %d\n", #function, status) > 0); \
  } while (0)

static const char *widening(const char *code) {
  if (strstr(code, "%rd0")) return "";
  if (strstr(code, "%r0")) return "cvt.u64.u32 %rd0, %r0;";
  if (strstr(code, "%h0")) return "cvt.u64.u16 %rd0, %h0;";
  return "selp.b64 %rd0, 1, 0, %p0;";
}

static unsigned long result_of(const struct edge *edge, void *stream) {
  char ptx[1000];
  snprintf(ptx, sizeof ptx,
           ".version 8.0\n.target sm_%d\n.address_size 64\n.visible .global .u64 result;\n"
           ".visible .entry edge() {\n"
           ".reg .pred %%p<8>; .reg .b16 %%h<8>; .reg .b32 %%r<8>; .reg .b64 %%rd<8>;\n"
           "%s; %s\nst.global.u64 [result], %%rd0; ret;\n}\n",
           edge->arch, edge->code, widening(edge->code));
  void *module, *kernel;
  unsigned long address, got;
  CALL(cuModuleLoadDataEx, &module, ptx, 0, NULL, NULL);
  CALL(cuModuleGetFunction, &kernel, module, "edge");
  CALL(cuModuleGetGlobal_v2, &address, NULL, module, "result");
  CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
  CALL(cuMemcpyDtoHAsync_v2, &got, address, sizeof got, stream);
  CALL(cuStreamSynchronize, stream);
  return got;
}

int main(void) {
  enum { MAJOR = 75, MINOR = 76 };
  int major, minor, wrong = 0;
  void *context, *stream;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return puts(dlerror()), 1;
  CALL(cuInit, 0);
  CALL(cuDeviceGetAttribute, &major, MAJOR, 0);
  CALL(cuDeviceGetAttribute, &minor, MINOR, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  CALL(cuStreamCreateWithPriority, &stream, 0, 0);
  for (const struct edge *edge = edges; edge < edges + sizeof edges / sizeof *edges; edge++) {
    if (edge->arch > 10 * major + minor) continue;
    unsigned long got = result_of(edge, stream);
    if (got != edge->want) wrong = printf("`%s` gave %#lx, not %#lx\n", edge->code, got, edge->want);
  }
  return wrong != 0;
}

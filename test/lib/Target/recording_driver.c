/* A libcuda.so.1 for any processor. Its memory is the host's, and it prints the kernels that it is
 * asked for and runs none. The test defines the functions that have nothing to do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuDriverGetVersion(int *version) { return *version = 11040, 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  return *value = which == 75 ? 8 : 7, 0;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = stderr, 0; }
int cuMemAlloc_v2(void **memory, size_t bytes) { return !(*memory = calloc(bytes, 1)); }
int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  return !(*memory = malloc(bytes));
}
int cuMemHostGetDevicePointer_v2(void **address, void *memory, unsigned flags) {
  return *address = memory, 0;
}
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
  return !memcpy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
  return !memcpy(to, from, bytes);
}
int cuModuleLoadData(const void **module, const void *ptx) { return *module = ptx, 0; }

int cuModuleGetFunction(const void **function, const char *ptx, const char *name) {
  *function = name;
  return strstr(ptx, ".target sm_80") && strstr(ptx, name) ? 0 : 500;
}

int cuLaunchKernel(const char *function, unsigned gridX, unsigned gridY, unsigned gridZ,
                   unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                   void *stream, void **parameters, void **extra) {
  fprintf(stderr, "%s %u %u %u %zu\n", function, gridX, blockX, sharedBytes, *(size_t *)extra[3]);
  return 0;
}

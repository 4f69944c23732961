// Stands in for libcudart after a kernel's fault: the caller blocks, and a thread of the runtime's own aborts.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int is_waiting;
static void* give_up(void* unused) {
  while (!is_waiting) usleep(1000);
  abort();
}
static int block(void) {
  pthread_t thread;
  pthread_create(&thread, 0, give_up, 0);
  for (is_waiting = 1;;) pause();
}
int cudaStreamSynchronize(void) { return block(); }
int cudaDeviceSynchronize(void) { return block(); }
int __cudaLaunchKernel(void) { return getenv("BLOCK_AT_LAUNCH") ? block() : 0; }
int cudaLaunchKernelExC(void) { return __cudaLaunchKernel(); }

int cudaGetDevice(int* device) { return *device = 0; }
int cudaGetDeviceCount(int* count) { return *count = 1, 0; }
int cudaDeviceGetAttribute(int* value) { return *value = 1024, 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) { return *blocks = 8, 0; }
int cudaMalloc(void** memory) { return *memory = (void*)0x100000, 0; }
int cudaFuncGetAttributes(int* attributes) {
  enum { PTX_VERSION = 8, BINARY_VERSION = 9 };
  memset(attributes, 0, 64);
  attributes[PTX_VERSION] = attributes[BINARY_VERSION] = 90;
  return 0;
}

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(__cudaGetKernel) SUCCEEDS(__cudaPopCallConfiguration) SUCCEEDS(__cudaPushCallConfiguration)
SUCCEEDS(__cudaRegisterFatBinary) SUCCEEDS(__cudaRegisterFatBinaryEnd) SUCCEEDS(__cudaRegisterFunction)
SUCCEEDS(__cudaRegisterVar) SUCCEEDS(__cudaUnregisterFatBinary) SUCCEEDS(__cudaInitModule) SUCCEEDS(cudaSetDevice)
SUCCEEDS(cudaFree) SUCCEEDS(cudaFreeAsync) SUCCEEDS(cudaMallocAsync) SUCCEEDS(cudaMemcpyAsync) SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaGetErrorName) SUCCEEDS(cudaGetErrorString) SUCCEEDS(cudaGetLastError) SUCCEEDS(cudaPeekAtLastError)

// The two functions of the CUDA runtime that the headers link to. Only error paths call them.
#include <cuda_runtime_api.h>

const char* cudaGetErrorString(cudaError_t) {
  return "no GPU";
}

cudaError_t cudaGetLastError() {
  return cudaErrorNoDevice;
}

// The one function of the CUDA runtime that the headers link to. It only words error messages.
#include <cuda_runtime_api.h>

const char* cudaGetErrorString(cudaError_t) {
  return "no GPU";
}

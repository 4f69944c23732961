// Checked calls into CUDA.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cuda_runtime.h>

[[noreturn]] inline void give_up(const char* reason) {
  fprintf(stderr, "%s\n", reason);
  _Exit(2);
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) give_up(cudaGetErrorString(status));
}

// Looked up at run time, so that a machine without libcuda can link the programs.
inline void* driver_function(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr));
  if (!function) give_up(name);
  return function;
}

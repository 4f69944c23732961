// Host helpers shared by the test programs.
#pragma once
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

// Copies `host` to the GPU and prints where it went, so that a log gives the right addresses.
template <class T> T* upload(const char* name, const T* host, size_t count) {
  T* device;
  cudaMalloc(&device, count * sizeof(T));
  cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
  printf("%s = %p\n", name, static_cast<void*>(device));
  fflush(stdout);
  return device;
}

template <class T> T* zeros(const char* name) {
  static T host[1024];
  return upload(name, host, 1024);
}

// Keeps a warp alive for a moment. A fault whose warp exits before it is stopped may leave no dump.
__device__ __forceinline__ void linger() {
  asm volatile("nanosleep.u32 1000000;" ::: "memory");
  asm volatile("nanosleep.u32 1000000;" ::: "memory");
}

inline int finish() {
  printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
  return 0;
}

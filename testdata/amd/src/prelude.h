// The few HIP keywords these programs use, so that they build without ROCm.
#pragma once

// CUDA's headers, which libcu++ includes, define these as nothing.
#undef __global__
#undef __device__
#undef __shared__
#undef __constant__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define INLINE __device__ inline __attribute__((always_inline))
#define NOINLINE __device__ __attribute__((noinline))

// The host half of a kernel is a stub that calls this.
#ifndef __HIP_DEVICE_COMPILE__
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
#endif

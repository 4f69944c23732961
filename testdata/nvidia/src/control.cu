// Faults of the stack, of control flow and of shared memory. Run as: control MODE
#include "common.h"

__device__ __noinline__ int descend(int depth, volatile int* above) {
  volatile int frame[8];
  frame[depth % 8] = *above + depth;
  if (depth == 0) return frame[0];
  return descend(depth - 1, frame + depth % 8) + frame[depth % 8];
}

__global__ void recurse(int* out, int depth) {
  out[threadIdx.x] = descend(threadIdx.x == 3 ? depth : 2, out);
}

__global__ void local_overrun(int* out, int jump) {
  volatile int scratch[32];
  for (int i = 0; i < 32; i++) scratch[i] = out[i];
  out[threadIdx.x] = scratch[threadIdx.x + (threadIdx.x == 6) * jump];
  linger();
}

// A barrier's thread count must be a multiple of 32.
__global__ void wrong_barrier(int* out, int count) {
  asm volatile("bar.sync 1, %0;" ::"r"(count));
  linger();
  out[threadIdx.x] = 1;
}

__device__ int twice(int value) { return 2 * value; }
__device__ int (*handlers[2])(int) = {twice, nullptr};

__global__ void dispatch(int* out) {
  out[threadIdx.x] = handlers[threadIdx.x == 4](threadIdx.x);
}

__global__ void shared_one_lane(int* out, int jump) {
  __shared__ int window[64];
  window[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = window[threadIdx.x + (threadIdx.x == 45) * jump];
}

int main(int argc, char** argv) {
  auto is = [&](const char* mode) { return argc > 1 && !strcmp(argv[1], mode); };
  int* out = zeros<int>("out");
  if (is("stack")) recurse<<<1, 8>>>(out, 1000);
  if (is("local")) local_overrun<<<1, 32>>>(out, -4096);
  if (is("barrier")) wrong_barrier<<<1, 32>>>(out, 7);
  if (is("call")) dispatch<<<1, 32>>>(out);
  if (is("shared")) shared_one_lane<<<1, 64>>>(out, 4096);
  return finish();
}

// As a GEMM does, the kernel chooses its matrix by a mode, and copies under predicates that it then reuses.
#include <cuda_runtime.h>

struct Problem {
  int mode, rows, columns;
  long leading, batch_stride;
  const float *matrix, *const *matrices;
  const int* skips;
  float* out;
};

__global__ void tiles(Problem p) {
  __shared__ float tile[16][32];
  const float* matrix = p.matrix;
  if (p.mode == 1) {
    matrix = p.matrices[blockIdx.z];
    for (int part = 0; part < p.rows; part++) atomicAdd(p.out + part, 1.f);
  } else if (p.mode == 2) {
    matrix += blockIdx.z * p.batch_stride;
  }
  int column = blockIdx.x * 32 + threadIdx.x;
#pragma unroll
  for (int row = 0; row < 16; row++) {
    int at = blockIdx.y * 16 + row;
    unsigned to = __cvta_generic_to_shared(&tile[row][threadIdx.x]);
    int is_inside = at < p.rows && column < p.columns && !p.skips[at * 32 + column];
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], 4; }" ::"r"(to),
                 "l"(matrix + at * p.leading + column), "r"(is_inside));
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  p.out[column] = tile[threadIdx.x % 16][31 - threadIdx.x];
}

int main() {
  float *matrix, *out;
  cudaMalloc(&matrix, 4 << 20);
  int* skips;
  cudaMalloc(&out, 4096);
  cudaMalloc(&skips, 1 << 16);
  cudaMemset(skips, 0, 1 << 16);
  // The leading dimension should be 32.
  tiles<<<dim3(1, 8), 32>>>(Problem{0, 128, 32, 1 << 26, 0, matrix, nullptr, skips, out});
  return cudaDeviceSynchronize();
}

// Keeps BLOCKS blocks of 1,024 threads on the GPU while one thread reads a wild address.
// 264 blocks fill an H100 or H200. The dumps beside this file were made with:
//   nvcc -arch=sm_90 -lineinfo -o crowd crowd.cu
//   CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 CUDA_COREDUMP_FILE=crowd-264.nvcudmp \
//   CUDA_COREDUMP_GENERATION_FLAGS=skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory \
//   ./crowd 264
#include <cstdlib>

__global__ void crowd(const int* table, int* out, long long stride) {
  bool stray = blockIdx.x == 7 && threadIdx.x == 5;
  for (int nap = 0; nap < (blockIdx.x == 7 && threadIdx.x < 32 ? 100 : 2000); ++nap) __nanosleep(1000000);
  out[threadIdx.x] = table[stray ? stride : 0];
}

int main(int, char** argv) {
  int* table;
  cudaMalloc(&table, 8192);
  crowd<<<atoi(argv[1]), 1024>>>(table, table + 1024, 1LL << 36);
  return cudaDeviceSynchronize();
}

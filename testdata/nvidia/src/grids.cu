#include "trial.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

template <int TILE> __global__ void matmul(const float* a, const float* b, float* c, int n, size_t ldb) {
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  int row = blockIdx.y * TILE + threadIdx.y, col = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    as[threadIdx.y][threadIdx.x] = a[row * n + t + threadIdx.x];
    bs[threadIdx.y][threadIdx.x] = b[(t + threadIdx.y) * ldb + col];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += as[threadIdx.y][k] * bs[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

__global__ void stencil(const float* in, float* out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = in[y * w + x];
  sum += in[y * w + x - 1];
  sum += in[y * w + x + 1];
  out[y * w + x] = sum / 3;
}

__global__ void saxpy(size_t n, float a, const float* x, float* y) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = a * x[i] + y[i];
}

__global__ void embed(const __nv_bfloat16* table, const int* ids, __half2* out, int width) {
  size_t id = ids[blockIdx.x * blockDim.y + threadIdx.y];
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    float value = __bfloat162float(table[id * width + i]);
    out[(blockIdx.x * blockDim.y + threadIdx.y) * width + i] = __floats2half2_rn(value, -value);
  }
}

__global__ void spmv(const int* starts, const int* columns, const double* x, double* y, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    double sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++)
      sum += x[columns[j]];
    y[row] = sum;
  }
}

__global__ void tile_sums(const int* values, const int* slots, int* sums) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int sum = cg::reduce(tile, values[threadIdx.x], cg::plus<int>());
  if (tile.thread_rank() == 0)
    atomicAdd(&sums[slots[tile.meta_group_rank()]], sum);
  cg::this_thread_block().sync();
}

__global__ void shuffled(const int* index, const float* in, float* out) {
  int mine = index[threadIdx.x];
  int theirs = __shfl_xor_sync(~0u, mine, 1);
  float value = in[theirs];
  for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = value;
}

__global__ void bins(const int* keys, int* out, int count) {
  extern __shared__ int local[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) local[i] = 0;
  __syncthreads();
  atomicAdd(&local[keys[threadIdx.x]], 1);
  __syncthreads();
  out[threadIdx.x] = local[threadIdx.x % count];
}

__global__ void reverse(float* data) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void records(const char* bytes, const int* offsets, double* out) {
  out[threadIdx.x] = *reinterpret_cast<const double*>(bytes + offsets[threadIdx.x]);
  __syncthreads();
}

__global__ void unrolled(const float* in, const int* index, float* out) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 8; k++) sum += in[index[k * blockDim.x + threadIdx.x]];
  out[threadIdx.x] = sum;
}

__global__ void wrapped(float* out, int pitch) {
  int offset = (blockIdx.z * blockDim.z + threadIdx.z) * pitch + threadIdx.y * blockDim.x + threadIdx.x;
  out[offset] = offset;
  __syncthreads();
  out[0] += 1;
}

__constant__ float weights[64];
__global__ void tables(const int* index, const int* slot, float* out) {
  float scratch[40];
  for (int i = 0; i < 40; i++) scratch[i] = out[i];
  scratch[slot[threadIdx.x]] += weights[index[threadIdx.x]];
  __syncthreads();
  out[threadIdx.x] = scratch[index[0]];
}

int main(int, char** argv) {
  const int far = 1 << 30;
  MODE("matmul") { ANSWER("line 14, threadIdx.y >= 1, b + y*2^32 + 4*col"); matmul<16><<<dim3(4, 4), dim3(16, 16)>>>(device<float>("a", 4096), device<float>("b", 4096), device<float>("c", 4096), 64, size_t(1) << 34); }
  MODE("stencil") { auto in = device<float>("in", 1 << 20); ANSWER("line 26, block 0,0 thread 0,0, in - 4; or line 27, last thread"); stencil<<<dim3(32, 128), dim3(32, 8)>>>(in, in, 1024, 1024); }
  MODE("saxpy") { auto x = device<float>("x", 1 << 19), y = device<float>("y", 1 << 19); ANSWER("line 33, any thread, past the higher of x and y"); saxpy<<<8, 128>>>(1 << 24, 2, x, y); }
  MODE("tail") { auto x = device<float>("x", 1 << 19); ANSWER("line 33, block 0, threads 0 to 4, x + 2 MiB"); saxpy<<<8, 128>>>((1 << 19) + 5, 2, x, x); }
  MODE("embed") { ANSWER("line 39, block 2, threads (0..15,1), table + 128e6*..."); embed<<<4, dim3(16, 4)>>>(device<__nv_bfloat16>("table", 4096), device("ids", with(16, 9, 50000000)), device<__half2>("out", 1024), 64); }
  MODE("negative") { ANSWER("line 39, block 2, threads (0..15,1), table - 12.8e9"); embed<<<4, dim3(16, 4)>>>(device<__nv_bfloat16>("table", 4096), device("ids", with(16, 9, -100000000)), device<__half2>("out", 1024), 64); }
  MODE("spmv") { std::vector<int> starts{0}; for (int r = 0; r < 100; r++) starts.push_back(starts.back() + 1 + r % 7); ANSWER("line 49, block 1 thread 11, x + 2^33");
    spmv<<<2, 64>>>(device("starts", starts), device("columns", with(500, starts[75] + 2, far)), device<double>("x", 32), device<double>("y", 100), 100); }
  MODE("groups") { ANSWER("line 58, thread 40, sums + 400e6"); tile_sums<<<1, 64>>>(device<int>("values", 64), device("slots", with(8, 5, 100000000)), device<int>("sums", 32)); }
  MODE("shuffle") { ANSWER("line 65, thread 44, in + 2^32"); shuffled<<<1, 64>>>(device("index", with(64, 45, far)), device<float>("in", 32), device<float>("out", 2)); }
  MODE("bins") { ANSWER("line 74, thread 70, shared + 400000"); bins<<<1, 128, 128>>>(device("keys", with(128, 70, 100000)), device<int>("out", 128), 32); }
  MODE("binsneg") { ANSWER("line 74, thread 70, shared - 4000"); bins<<<1, 128, 128>>>(device("keys", with(128, 70, -1000)), device<int>("out", 128), 32); }
  MODE("reverse") { ANSWER("line 81, threads from about 256 (1024 bytes given)"); reverse<<<1, 1024, 1024>>>(device<float>("data", 1024)); }
  MODE("noshared") { ANSWER("line 81, all threads (no bytes given)"); reverse<<<1, 256>>>(device<float>("data", 1024)); }
  MODE("records") { std::vector<int> at(64); for (int i = 0; i < 64; i++) at[i] = i * 8; at[37] += 4; ANSWER("line 87, thread 37, bytes + 300"); records<<<1, 64>>>(device<char>("bytes", 1024), device("offsets", at), device<double>("out", 64)); }
  MODE("unrolled") { ANSWER("line 94, thread 21, in + 2^32"); unrolled<<<1, 64>>>(device<float>("in", 32), device("index", with(512, 5 * 64 + 21, far)), device<float>("out", 64)); }
  MODE("wrapped") { ANSWER("line 100, all with z > 0"); wrapped<<<dim3(1, 1, 1), dim3(4, 2, 8)>>>(device<float>("out", 64), 400000000); }
  MODE("constant") { ANSWER("line 109, thread 9, weights[100000]"); tables<<<1, 32>>>(device("index", with(32, 9, 100000)), device("slot", with(32, 0, 0)), device<float>("out", 64)); }
  MODE("local") { ANSWER("line 109, thread 9, scratch[100000]"); tables<<<1, 32>>>(device("index", with(32, 0, 0)), device("slot", with(32, 9, 100000)), device<float>("out", 64)); }
  return finish();
}

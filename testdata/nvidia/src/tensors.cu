// TMA and bulk copies that leave their tensor. It has 1024 rows of 8 KiB, and a bad descriptor claims 2^26 rows.
#include <cuda/ptx>
#include "tensor_map.h"
namespace ptx = cuda::ptx;

const int ROWS = 1024, COLUMNS = 4096, BAD_ROW = 1 << 24, TILE = 8 * 64 * 2;
#define MAP const __grid_constant__ CUtensorMap

struct Stage {
  alignas(128) char tile[TILE];
  uint64_t full;

  __device__ void start() {
    if (threadIdx.x == 0) ptx::mbarrier_init(&full, 1);
    ptx::fence_proxy_async();
    __syncthreads();
  }
  __device__ void expect() { ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, TILE); }
  template <size_t RANK> __device__ void load(const CUtensorMap* map, const int (&corner)[RANK]) {
    expect();
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, map, corner, &full);
  }
  __device__ void wait() {
    for (long start = clock64(); !ptx::mbarrier_try_wait_parity(&full, 0) && clock64() - start < 10000000000;) {}
  }
};

__device__ bool elected() {
  int chosen;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(chosen));
  return chosen;
}

__global__ void rows(MAP map, const CUtensorMap* in_memory) {
  __shared__ Stage stage;
  stage.start();
  if (threadIdx.x == 37) stage.load(in_memory ? in_memory : &map, {128, blockIdx.x == 2 ? BAD_ROW : 8});
  stage.wait();
}

__global__ void planes(MAP map) {
  __shared__ Stage stage;
  stage.start();
  if (threadIdx.x / 32 == 1 && elected()) stage.load(&map, {64, 16, 3});
  stage.wait();
}

__global__ void two(MAP first, MAP second) {
  __shared__ Stage stages[2];
  for (Stage& stage : stages) stage.start();
  if (threadIdx.x == 32) {
    stages[0].load(&first, {0, BAD_ROW});
    stages[1].load(&second, {64, BAD_ROW});
  }
  for (Stage& stage : stages) stage.wait();
}

__global__ void ring(MAP map, int count, int bad) {
  __shared__ Stage stages[4];
  for (Stage& stage : stages) stage.start();
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int i = 0; i < count; i++) stages[i].load(&map, {0, i == bad ? BAD_ROW : 8 * i});
  }
  for (Stage& stage : stages) stage.wait();
}

__global__ void store(MAP map, char* out, bool adds) {
  __shared__ Stage stage;
  stage.start();
  if (threadIdx.x == 5) {
    const int corner[] = {192, blockIdx.x == 1 ? BAD_ROW : 0};
    if (out) ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + blockIdx.x * (1l << 37), stage.tile, TILE);
    else if (adds) ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &map, corner, stage.tile);
    else ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, stage.tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
  __syncthreads();
}

__global__ void strided(const char* in, int stride) {
  __shared__ Stage stage;
  stage.start();
  if (threadIdx.x == 0) {
    stage.expect();
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stage.tile, in + int(blockIdx.x) * stride, TILE, &stage.full);
  }
  stage.wait();
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  char* tensor = allocate<char>("tensor", ROWS * COLUMNS * 2);
  CUtensorMap good, bad, volume;
  encode(&good, tensor, {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, {COLUMNS, ROWS}, {COLUMNS * 2}, {64, 8}});
  encode(&bad, tensor, {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, {COLUMNS, 1 << 26}, {COLUMNS * 2}, {64, 8}});
  encode(&volume, tensor, {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, {128, 32, 8}, {512, 16384}, {32, 4, 2}});
  CUtensorMap* in_memory = filled<CUtensorMap>("in_memory", 1, [&](size_t) { return bad; });
  fflush(stdout);
  if (mode.is("rows")) rows<<<3, 64>>>(bad, nullptr);
  if (mode.is("memory")) rows<<<3, 64>>>(good, in_memory);
  if (mode.is("freed")) cudaFree(tensor), planes<<<1, 128>>>(volume);
  if (mode.is("first")) two<<<1, 64>>>(bad, good);
  if (mode.is("second")) two<<<1, 64>>>(good, bad);
  if (mode.is("ring")) ring<<<1, 64>>>(bad, 4, mode.number(1));
  if (mode.is("store")) store<<<2, 64>>>(bad, nullptr, false);
  if (mode.is("add")) store<<<2, 64>>>(bad, nullptr, true);
  if (mode.is("out")) store<<<2, 64>>>(good, tensor, false);
  if (mode.is("strided")) {
    char* large = allocate<char>("large", 3ul << 30);
    fflush(stdout);
    strided<<<3, 64>>>(large, 1 << 30);
  }
  return finish();
}

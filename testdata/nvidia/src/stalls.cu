// Warps that wait for threads which spin on a flag that nobody sets. The mode is KERNEL,FIRST,LAST: those that spin.
#include "answer.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

struct Stall { volatile int *flag, *started; unsigned first, last; };

// Gives up after about half a minute.
__device__ __forceinline__ void spin(Stall stall) {
  if (threadIdx.x < stall.first || threadIdx.x > stall.last) return;
  *stall.started = 1;
  for (long start = clock64(); !*stall.flag && clock64() - start < 50000000000;) {}
}

__global__ void sync_warp(Stall stall, int* out) {
  spin(stall);
  __syncwarp();  // waits
  out[threadIdx.x] = out[threadIdx.x ^ 1];
}

__global__ void shuffle(Stall stall, int* out) {
  int sum = out[threadIdx.x];
  spin(stall);
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);  // waits
  out[threadIdx.x] = sum;
}

__global__ void ballot(Stall stall, int* out) {
  spin(stall);
  unsigned votes = __ballot_sync(~0u, threadIdx.x % 3);  // waits
  out[threadIdx.x] = votes;
}

__global__ void masked(Stall stall, int* out, unsigned mask) {
  spin(stall);
  __syncwarp(mask);  // waits
  out[threadIdx.x] = out[threadIdx.x ^ 1];
}

__global__ void branches(Stall stall, int* out) {
  if (threadIdx.x >= stall.first && threadIdx.x <= stall.last) {
    spin(stall);
    out[threadIdx.x] = __shfl_xor_sync(~0u, 1, 1);
    out[100] = 1;
  } else {
    int other = __shfl_xor_sync(~0u, out[threadIdx.x], 2);  // waits
    out[threadIdx.x + 32] = other;
  }
}

__global__ void sync_branches(Stall stall, int* out) {
  if (threadIdx.x >= stall.first && threadIdx.x <= stall.last) {
    spin(stall);
    __syncwarp();
    out[100] = 1;
  } else {
    out[threadIdx.x] = 2;
    __syncwarp();  // waits
    atomicAdd(&out[101], out[threadIdx.x ^ 1]);
  }
}

__global__ void tile(Stall stall, int* out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  spin(stall);
  int sum = cg::reduce(warp, int(threadIdx.x), cg::plus<int>());  // waits
  out[threadIdx.x] = sum;
}

__global__ void match(Stall stall, int* out, unsigned mask) {
  spin(stall);
  unsigned peers = __match_any_sync(mask, threadIdx.x / 4);  // waits
  out[threadIdx.x] = peers;
}

__global__ void leaver(Stall stall, int* out, unsigned mask) {
  if (threadIdx.x >= stall.first && threadIdx.x <= stall.last) return spin(stall);
  __syncwarp(mask);  // waits
  out[threadIdx.x] = out[threadIdx.x ^ 1];
}

__global__ void leaver_shuffle(Stall stall, int* out) {
  if (threadIdx.x >= stall.first && threadIdx.x <= stall.last) return spin(stall);
  int other = __shfl_sync(~0u, threadIdx.x * 3, 31);  // waits
  out[threadIdx.x] = other;
}

// Nobody waits: every thread polls, and passes warp-wide operations on each turn.
__global__ void polling(Stall stall, int* out, unsigned mask) {
  *stall.started = 1;
  for (long start = clock64(); __all_sync(mask, !*stall.flag && clock64() - start < 50000000000);) __syncwarp(mask);
  out[threadIdx.x] = 1;
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  int *started, *out = allocate<int>("out", 128);
  cudaHostAlloc(&started, sizeof(int), cudaHostAllocMapped);
  *started = 0;
  Stall stall{allocate<int>("flag", 1), started, unsigned(mode.number(1)), unsigned(mode.number(2))};
  answer("running", 32, [&](unsigned i) { return i >= stall.first && i <= stall.last; });
  if (mode.is("sync_warp")) sync_warp<<<1, 32>>>(stall, out);
  if (mode.is("shuffle")) shuffle<<<1, 32>>>(stall, out);
  if (mode.is("ballot")) ballot<<<1, 32>>>(stall, out);
  if (mode.is("masked")) masked<<<1, 32>>>(stall, out, ~0u);
  if (mode.is("branches")) branches<<<1, 32>>>(stall, out);
  if (mode.is("sync_branches")) sync_branches<<<1, 32>>>(stall, out);
  if (mode.is("tile")) tile<<<1, 32>>>(stall, out);
  if (mode.is("match")) match<<<1, 32>>>(stall, out, ~0u);
  if (mode.is("leaver")) leaver<<<1, 32>>>(stall, out, ~0u);
  if (mode.is("leaver_shuffle")) leaver_shuffle<<<1, 32>>>(stall, out);
  if (mode.is("polling")) polling<<<1, 32>>>(stall, out, ~0u);
  while (!*stall.started && cudaStreamQuery(0) == cudaErrorNotReady) {}
  puts("started");
  fflush(stdout);
  return finish();
}

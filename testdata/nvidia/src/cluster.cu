// Bad accesses to another block's shared memory, for sm_90a. Run as: cluster MODE
#include "common.h"
#include <cooperative_groups.h>

__global__ void __cluster_dims__(2, 1, 1) exchange(int* out, int jump, int rank) {
  __shared__ int mailbox[32];
  auto cluster = cooperative_groups::this_cluster();
  mailbox[threadIdx.x] = blockIdx.x;
  cluster.sync();
  bool odd = blockIdx.x == 3 && threadIdx.x == 9;
  int* peer = cluster.map_shared_rank(mailbox, odd ? rank : cluster.block_rank() ^ 1);
  out[blockIdx.x * 32 + threadIdx.x] = peer[threadIdx.x + odd * jump];
  cluster.sync();
}

// Block 0 has left by the time block 1 reads its shared memory.
__global__ void __cluster_dims__(2, 1, 1) read_departed(int* out) {
  __shared__ int mailbox[32];
  auto cluster = cooperative_groups::this_cluster();
  mailbox[threadIdx.x] = blockIdx.x;
  cluster.sync();
  if (cluster.block_rank() == 0) return;
  for (int i = 0; i < 10; i++) __nanosleep(1000000);
  out[threadIdx.x] = cluster.map_shared_rank(mailbox, 0)[threadIdx.x];
}

int main(int argc, char** argv) {
  auto is = [&](const char* mode) { return argc > 1 && !strcmp(argv[1], mode); };
  int* out = zeros<int>("out");
  if (is("range")) exchange<<<4, 32>>>(out, 1 << 14, 0);
  if (is("rank")) exchange<<<4, 32>>>(out, 0, 5);
  if (is("departed")) read_departed<<<2, 32>>>(out);
  return finish();
}

// For cases inside Thrust and CUB, which choose the thread of each item themselves. A harmless first call, with the
// same functor type and count, notes their choice.
#pragma once
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include <cub/device/device_for.cuh>
#include <cuda/std/functional>

#include "trial.h"

struct Owner {
  unsigned block, thread, blocks, threads;
};

__device__ inline float note_owner(Owner& owner) {
  owner = {blockIdx.x, threadIdx.x, gridDim.x, blockDim.x};
  return 0;
}

using Items = std::map<ThreadId, std::vector<int>>;

inline Items items_by_thread(const Owner* device_owners, int count, Answer& answer) {
  std::vector<Owner> owners(count);
  check(cudaMemcpy(owners.data(), device_owners, count * sizeof(Owner), cudaMemcpyDeviceToHost));
  Items items;
  for (int item = 0; item < count; item++) items[{owners[item].block, owners[item].thread}].push_back(item);
  answer.grid = owners[0].blocks;
  answer.block = owners[0].threads;
  return items;
}

// A variable of each kind, all live at one trap.
#include <cuda/annotated_ptr>
#include <cuda/std/array>

#include "prelude.h"

struct Params {
  int steps;
  float scale;
  long long offset;
};

using Weights = cuda::annotated_ptr<int, cuda::access_property::streaming>;

__device__ int device_counter = 7;
__constant__ int limits[2] = {10, 20};

__global__ void values_kernel(int count, int* data, Params params, Weights weights, cuda::std::array<int, 3> shape) {
  __shared__ int tile[64];
  int index = __builtin_amdgcn_workitem_id_x();
  int* slot = &tile[index % 64];
  int item = data[index];
  long long wide = params.offset + item;
  int* own = &item;
  int history[40]; // Too large for registers, even when optimised.
  for (int step = 0; step < 40; step++)
    history[step] = data[step];
  *slot = item;
  __builtin_amdgcn_s_barrier();
  if (item > count)
    __builtin_verbose_trap("check values", "Item is too large");
  data[index] = tile[count] + history[item] + *own + (wide >> 20) + limits[item & 1] + device_counter++;
}

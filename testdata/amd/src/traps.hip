// Ways for a kernel to stop.
#include "prelude.h"

INLINE void inner_check(int value) {
  if (value < 0)
    __builtin_verbose_trap("check verbose", "This is verbose trap!");
}

INLINE void outer_check(int value) {
  inner_check(value);
}

__global__ void verbose_kernel(int* data) {
  int value = data[__builtin_amdgcn_workitem_id_x()];
  outer_check(value);
  data[0] = value;
}

NOINLINE int leaf_check(int value, const int* origin) {
  if (value < *origin)
    __builtin_verbose_trap("check leaf", "Trap in a leaf function");
  return value * 3;
}

__global__ void leaf_kernel(int* data) {
  int seed = data[__builtin_amdgcn_workitem_id_x()];
  data[0] = leaf_check(seed, data) + seed;
}

NOINLINE int middle(int value, const int* origin) {
  int result = leaf_check(value, origin);
  if (result == 21)
    __builtin_verbose_trap("check middle", "Trap after a call");
  return result + 1;
}

__global__ void deep_kernel(int* data) {
  data[0] = middle(data[__builtin_amdgcn_workitem_id_x()], data);
}

__global__ void load_kernel(const int* input, int* output) {
  int value = input[__builtin_amdgcn_workitem_id_x()];
  output[0] = value + 1;
}

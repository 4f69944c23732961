// Recursion makes each call save the registers that hold its caller's return address.
// The alignment makes one function realign its frame.
#include "prelude.h"
#line 5 "/opt/rocm/include/hip/assert.h" // As HIP's own is.
extern "C" NOINLINE void __assert_fail(const char* assertion, const char* file, unsigned line, const char* function) {
  asm volatile("" : : "v"(assertion), "v"(file), "v"(line), "v"(function) : "v40", "v44");
  __builtin_trap();
}
#line 10 "calls.hip"
NOINLINE int descend(int depth, int* data) {
  alignas(64) volatile int aligned = depth;
  if (depth == 0)
    __assert_fail("depth != 0", "calls.hip", 13, "descend");
  data[depth] = descend(depth - 1, data);
  return aligned;
}

__global__ void recursive_kernel(int* data) {
  data[0] = descend(data[__builtin_amdgcn_workitem_id_x()], data);
}

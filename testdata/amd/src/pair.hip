// At -O2 these traps fold into one instruction that has neither message.
// Without tail merging they become two instructions in a row.
#include "prelude.h"

__global__ void pair_kernel(int* data, int low, int high) {
  if (low < 0)
    __builtin_verbose_trap("check low", "Too low");
  data[0] = low;
  if (high > 9)
    __builtin_verbose_trap("check high", "Too high");
  data[1] = high;
}

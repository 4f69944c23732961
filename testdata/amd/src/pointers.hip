// Pointers into private memory and LDS, which have 4 bytes.
#include "prelude.h"

using Private = __attribute__((address_space(5))) int*;
using Local = __attribute__((address_space(3))) int*;

struct Places {
  Private own[2];
  Local slot;
  int after;
};

__global__ void pointers_kernel() {
  __shared__ int tile[64];
  int items[3] = {11, 12, 13};
  Places places = {{(Private)&items[0], (Private)&items[2]}, (Local)&tile[5], -1};
  __builtin_verbose_trap("check pointers", "Stop here");
}

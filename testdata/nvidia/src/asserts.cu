// Asserts that are hard to tell apart, or that lie in a callee. Run as: asserts MODE
#include "common.h"
#include <cassert>

__global__ void check_cell(const int* rows, const int* cols, int limit) {
  int row = rows[threadIdx.x], col = cols[threadIdx.x];
  assert(row < limit && "bad row");
  assert(col < limit && "bad col");
}

__device__ __noinline__ int checked_half(int value) {
  assert(value % 2 == 0 && "odd values cannot be halved");
  return value / 2;
}

__global__ void halve(const int* values, int* out) {
  out[threadIdx.x] = checked_half(values[threadIdx.x]) + 1;
}

int main(int argc, char** argv) {
  auto is = [&](const char* mode) { return argc > 1 && !strcmp(argv[1], mode); };
  static int values[64];
  values[33] = values[34] = values[40] = 101;
  int *good = zeros<int>("good"), *bad = upload("bad", values, 64);
  if (is("row")) check_cell<<<1, 64>>>(bad, good, 100);
  if (is("col")) check_cell<<<1, 64>>>(good, bad, 100);
  if (is("callee")) halve<<<1, 64>>>(bad, good);
  return finish();
}

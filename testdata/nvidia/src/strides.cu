// The last two threads overrun. The stride and the pointer are loaded, and overwritten by the time that the warp stops.
#include "answer.h"

struct Arguments { float *table, *out; long stride; };

__global__ void enqueue(const Arguments* arguments) {
  float* table = arguments->table;
  float* out = arguments->out;
  out[INDEX] = atomicAdd(&table[INDEX * arguments->stride], 1.f) * 2;
}

int main() {
  const long STRIDE = 1 << 20;
  float *out = allocate<float>("out", 32), *table = allocate<float>("table", 30 * STRIDE);
  enqueue<<<1, 32>>>(filled<Arguments>("arguments", 1, [&](size_t) { return Arguments{table, out, STRIDE}; }));
  return finish();
}

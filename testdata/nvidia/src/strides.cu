// Addresses with a part that is lost, or that only looks like their pointer.
#include "answer.h"

struct Arguments { float *table, *out; long stride; };

// The last two threads overrun. The stride and the pointer are loaded, and overwritten by the time that the warp stops.
__global__ void enqueue(const Arguments* arguments) {
  float* table = arguments->table;
  float* out = arguments->out;
  out[INDEX] = atomicAdd(&table[INDEX * arguments->stride], 1.f) * 2;
}

// Most threads overrun, with the stride still in a register.
__global__ void columns(float* table, const int* stride) {
  int kept = *stride;
  table[threadIdx.x] = table[long(threadIdx.x) * kept] + kept;
}

// A freed pointer comes out of a shuffle, and the parameter is an offset in bytes.
__global__ void shuffled(char* const* pointers, long offset) {
  *reinterpret_cast<float*>(__shfl_sync(~0u, long(pointers[threadIdx.x]), 0) + offset) = 1;
  __nanosleep(1000000);
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  const long STRIDE = 1 << 20;
  float *out = allocate<float>("out", 32), *table = allocate<float>("table", 30 * STRIDE);
  if (mode.is("lost")) enqueue<<<1, 32>>>(filled<Arguments>("arguments", 1, [&](size_t) { return Arguments{table, out, STRIDE}; }));
  if (mode.is("kept")) columns<<<1, 32>>>(table, filled<int>("stride", 1, [&](size_t) { return 400 * STRIDE; }));
  if (mode.is("shuffled")) {
    auto pointers = filled<char*>("pointers", 32, [&](size_t) { return reinterpret_cast<char*>(table); });
    cudaFree(table);
    shuffled<<<1, 32>>>(pointers, 0);
  }
  return finish();
}

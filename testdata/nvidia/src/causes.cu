// Bad addresses and asserts whose cause is known, and warps that can mislead. Tables hold ones unless the mode's number is 0.
#include <cassert>
#include "answer.h"

template <class Index> __global__ void scale(float* x, Index stride, Index first_row) {
  Index at = (first_row + Index(blockIdx.x)) * stride + Index(threadIdx.x);
  x[at] *= 2;
}

__global__ void stride_loop(const float* x, float* out, long n, int step) {
  float sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += step) {
    // Keeps the compiler from widening the index.
    asm volatile("" : "+r"(i));
    sum += x[i];
  }
  out[INDEX] = sum;
}

__global__ void pick(const float* table, const int* ids, float* out) { out[INDEX] = table[ids[INDEX]]; }

__global__ void follow(const float* const* inputs, float* out) { out[INDEX] = *inputs[INDEX] + (inputs[INDEX] == out); }

// Several turns of the loop may pass before the warp is stopped.
__global__ void scatter(float* table, const int* ids, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) table[ids[turn * 32 + threadIdx.x]] = turn;
  __nanosleep(1000000);
}

__global__ void add(const float* x, float* out) { out[INDEX] += x[INDEX]; }

struct Message { char text[64]; };
__global__ void require(const bool* holds, Message message) {
  if (!*holds) __assert_fail(message.text, __FILE__, __LINE__, __func__);
}

__global__ void bounded(const int* ids, float* out, int limit) {
  assert(INDEX < 200);
  assert(ids[INDEX] < limit);
  out[INDEX] = 1;
}

// So many values are live across the assert that some lie in registers above the handler's.
__global__ void crowded(const int* ids, int* out, int limit) {
  int kept[40];
  for (int i = 0; i < 40; i++) kept[i] = ids[INDEX + 64 * i];
  for (int i = 0; i < 40; i++) assert(kept[i] < limit);
  for (int i = 0; i < 40; i++) out[INDEX + 64 * i] = kept[i] * kept[39 - i];
}

__global__ void fill(float* x, size_t count) {
  for (size_t i = INDEX; i < count; i += gridDim.x * blockDim.x) x[i] = 1;
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  float* out = allocate<float>("out", 4096);
  auto table = [&](size_t count) {
    float* x = allocate<float>("table", count);
    if (mode.number(1)) fill<<<256, 256>>>(x, count);
    fflush(stdout);
    return x;
  };
  auto ids = [](size_t count, auto id) { return filled<int>("ids", count, id); };
  const long M = 1 << 20;
  if (mode.is("signed")) scale<int><<<3, 64>>>(table(2100 * M), 65536, 32766);
  if (mode.is("unsigned")) scale<unsigned><<<3, 64>>>(table(8 * M), 4096, -1u);
  if (mode.is("negative")) scale<int><<<3, 64>>>(table(8 * M), 65536, -20000);
  if (mode.is("long")) scale<long><<<3, 64>>>(table(8 * M), 65536, 32769);
  if (mode.is("loop")) stride_loop<<<1, 32>>>(table(2100 * M), out, 2100 * M, 900000000);
  if (mode.is("index")) pick<<<2, 64>>>(table(64 * M), ids(128, [](int i) { return i == 77 ? -900000000 : i * 500000; }), out);
  // The pointer is the table's end. Threads 3 and 4 rightly index far below it, and thread 9 overruns.
  if (mode.is("below")) pick<<<1, 32>>>(table(64 * M) + 63 * M, ids(32, [](int i) { return i == 9 ? 40000000 : i == 3 || i == 4 ? -60000000 : i; }), out);
  // Threads 3 and 4 follow good pointers into a pool, far from all else, and thread 9 a freed one.
  if (mode.is("pool")) {
    float *good = table(1024), *freed = table(8 * M), *pooled;
    cudaMallocAsync(&pooled, 4096, 0);
    cudaMemcpy(pooled, good, 4096, cudaMemcpyDeviceToDevice);
    auto inputs = filled<float*>("inputs", 32, [&](int i) { return i == 9 ? freed : i == 3 || i == 4 ? pooled : good; });
    cudaFree(freed);
    follow<<<1, 32>>>(inputs, out);
  }
  // Only turn 5 of thread 9 is bad.
  if (mode.is("scatter")) scatter<<<1, 32>>>(table(64 * M), ids(32 * 64, [](int i) { return i == 5 * 32 + 9 ? 1500000000 : i % 32 * 2000000; }), 64);
  if (mode.is("heap")) add<<<1, 32>>>(new float[32], out);
  if (mode.is("freed")) {
    float* x = table(8 * M);
    cudaFree(x);
    add<<<1, 32>>>(x, out);
  }
  if (mode.is("message")) require<<<1, 1>>>(allocate<bool>("holds", 1), {"weights must not be negative"});
  if (mode.is("thread")) bounded<<<4, 64>>>(allocate<int>("ids", 256), out, 100);
  if (mode.is("id")) bounded<<<2, 64>>>(ids(128, [](int i) { return i == 77 ? 123 : 7; }), out, 100);
  if (mode.is("crowded")) crowded<<<1, 64>>>(ids(64 * 40, [](int i) { return i == 64 * 30 + 9 ? 123 : i % 97; }), reinterpret_cast<int*>(out), 100);
  return finish();
}

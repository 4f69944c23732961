#include "trial.h"

__device__ __forceinline__ int checked(int i, int size) {
  assert(i >= 0);
  assert(i < size);
  return i;
}

__device__ __forceinline__ float element(const float* data, int row, int column) {
  assert(data != nullptr);
  return data[checked(row, 8) * 8 + checked(column, 8)];
}

__global__ void pairs(const int* index, const float* data, float* out) {
  int first = checked(index[threadIdx.x], 32);
  int second = checked(index[threadIdx.x + 32], 32);
  out[first] = element(data, index[threadIdx.x + 64] % 16, index[threadIdx.x + 96] % 16);
  out[second] += 1;
}

__global__ void uniform(int a, int b, int* out) {
  checked(a, 32);
  checked(b, 32);
  assert(a != 7);
  checked(a + b, 40);
  out[threadIdx.x] = a;
}

__global__ void looped(const int* index, float* out, int count) {
  for (int i = 0; i < count; i++)
    out[checked(index[i * 32 + threadIdx.x], 32)] += 1;
}

__device__ __noinline__ int halved(int i) {
  assert(i % 2 == 0);
  return checked(i, 64) / 2;
}
__device__ __forceinline__ int quartered(int i) { return halved(halved(i)); }
__global__ void called(const int* index, int* out) {
  out[threadIdx.x] = quartered(index[threadIdx.x]);
  out[threadIdx.x] += quartered(index[threadIdx.x + 32]);
}

__device__ __forceinline__ void require(bool ok) { if (!ok) __trap(); }
__global__ void trapping(const int* index, int* out) {
  require(index[threadIdx.x] < 32);
  out[threadIdx.x] = 1;
  require(index[threadIdx.x + 32] < 32);
}

int main(int, char** argv) {
  auto out = device<float>("out", 64);
  auto index = [](int at, int value) { std::vector<int> all(512); all[at] = value; return device("index", all); };
  auto run = [&](int at, int value) { pairs<<<1, 32>>>(index(at, value), out, out); };
  MODE("low1") { ANSWER("4 15"); run(5, -1); }
  MODE("high1") { ANSWER("5 15"); run(5, 99); }
  MODE("low2") { ANSWER("4 16"); run(37, -1); }
  MODE("high2") { ANSWER("5 16"); run(37, 99); }
  MODE("row") { ANSWER("5 11 17"); run(69, 9); }
  MODE("column") { ANSWER("4 11 17"); run(101, -1); }
  MODE("null") { ANSWER("10 17"); pairs<<<1, 32>>>(index(0, 0), nullptr, out); }
  MODE("u1") { ANSWER("4 22"); uniform<<<1, 32>>>(-1, 0, (int*)out); }
  MODE("u2") { ANSWER("5 22"); uniform<<<1, 32>>>(99, 0, (int*)out); }
  MODE("u3") { ANSWER("4 23"); uniform<<<1, 32>>>(0, -1, (int*)out); }
  MODE("u4") { ANSWER("5 23"); uniform<<<1, 32>>>(0, 99, (int*)out); }
  MODE("u5") { ANSWER("24"); uniform<<<1, 32>>>(7, 0, (int*)out); }
  MODE("u6") { ANSWER("5 25"); uniform<<<1, 32>>>(30, 30, (int*)out); }
  MODE("loop") { ANSWER("5 31"); looped<<<1, 32>>>(index(6 * 32 + 5, 99), out, 11); }
  MODE("odd") { ANSWER("35 38 41"); called<<<1, 32>>>(index(37, 6), (int*)out); }
  MODE("large") { ANSWER("5 36 38 41"); called<<<1, 32>>>(index(37, 100), (int*)out); }
  MODE("trap1") { ANSWER("44 46"); trapping<<<1, 32>>>(index(5, 99), (int*)out); }
  MODE("trap2") { ANSWER("44 48"); trapping<<<1, 32>>>(index(37, 99), (int*)out); }
  return finish();
}

#include "trial.h"

namespace sim::detail {
struct Particles { int count; float3* position; float* mass; float step; };
__global__ void advance(Particles all) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= all.count) return;
  all.position[i].y += all.step / all.mass[i];
}
template <class T> struct Scale {
  T* data; T by;
  __device__ void operator()(int i) const { data[i] *= by; }
};
template <class F> __global__ void for_each(int n, F f) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) f(i);
}
}

struct Node { Node* next; int value; };
__global__ void walk(Node** heads, int steps, int* out) {
  Node* node = heads[threadIdx.x];
  int sum = 0;
  for (int i = 0; i < steps; i++) {
    sum += node->value;
    node = node->next;
  }
  out[threadIdx.x] = sum;
}

__global__ void batched(float** rows, float* out) {
  const float* row = rows[threadIdx.x];
  float first = row[0];
  __syncthreads();
  out[threadIdx.x] = first + row[1];
}

struct Shape { __device__ virtual float area(const float* sides) const = 0; };
struct Square : Shape { __device__ float area(const float* sides) const override { return sides[0] * sides[0]; } };
struct Oblong : Shape { __device__ float area(const float* sides) const override { return sides[0] * sides[1]; } };
__global__ void areas(float** sides, float* out) {
  Square square; Oblong oblong;
  const Shape* shape = out[threadIdx.x] > 0 ? (Shape*)&square : &oblong;
  out[threadIdx.x] = shape->area(sides[threadIdx.x]);
}

__global__ void chatty(const int* index, int* out) {
  if (threadIdx.x < 3) printf("thread %d\n", threadIdx.x);
  out[index[threadIdx.x]] = 1;
  printf("done %d\n", threadIdx.x);
}

__global__ void either(const int* index, const float* a, const float* b, float* out) {
  int i = index[threadIdx.x];
  float value;
  if (threadIdx.x % 2)
    value = sqrtf(a[i]);
  else
    value = b[i % 32] * 3;
  out[threadIdx.x] = value;
}

__global__ void heap(int* out) {
  int* mine = (int*)malloc(threadIdx.x == 5 ? 1 << 30 : 16);
  mine[1] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = mine[out[0]];
  free(mine);
}

__device__ __noinline__ float pick(const float* from, int i) { return from[i] + 1; }
__global__ void twice(const float* in, const int* first, const int* second, float* out) {
  float a = pick(in, first[threadIdx.x]);
  float b = pick(in, second[threadIdx.x]);
  out[threadIdx.x] = a * b;
}

int main(int, char** argv) {
  using namespace sim::detail;
  MODE("member") { ANSWER("line 8, all, null + 4*i"); advance<<<400, 128>>>({50000, device<float3>("position", 50000), nullptr, 0.5f}); }
  MODE("freed") { auto data = device<double>("data", 1 << 20); cudaFree(data); ANSWER("line 12, all, data"); for_each<<<2, 64>>>(1000, Scale<double>{data, 2}); }
  MODE("host") { std::vector<float> data(1000); printf("data = %p\n", data.data()); ANSWER("line 12, all, data"); for_each<<<2, 64>>>(1000, Scale<float>{data.data(), 2}); }
  MODE("lambda") { auto index = device("index", with(1000, 700, 1 << 29)); auto out = device<short>("out", 32); ANSWER("line 83, block 0 thread 60, out + 2^30");
    for_each<<<2, 64>>>(1000, [=] __device__(int i) { out[index[i]] = i; }); }
  MODE("walk") { auto nodes = device<Node>("nodes", 256); std::vector<Node> all(256); std::vector<Node*> heads;
    for (int i = 0; i < 256; i++) all[i] = {i == 19 * 8 + 2 ? nullptr : nodes + (i + 1) % 256, i};
    for (int i = 0; i < 32; i++) heads.push_back(nodes + i * 8);
    cudaMemcpy(nodes, all.data(), sizeof(Node) * 256, cudaMemcpyHostToDevice); ANSWER("line 24 or 25, thread 19, 8 or 0"); walk<<<1, 32>>>(device("heads", heads), 6, device<int>("out", 32)); }
  MODE("stale") { auto out = device<float>("out", 64); std::vector<float*> rows; for (int i = 0; i < 32; i++) cudaMalloc(&rows.emplace_back(), 2 << 20);
    auto list = device("rows", rows); cudaFree(rows[13]); ANSWER("line 32, thread 13, %p", rows[13]); batched<<<1, 32>>>(list, out); }
  MODE("mixed") { auto out = device<float>("out", 64); std::vector<float*> rows(32, out); cudaMallocHost(&rows[3], 64); cudaMallocAsync(&rows[6], 64, 0); rows[20] = out + (100 << 20);
    ANSWER("line 32, thread 20, %p; good: %p %p %p", rows[20], rows[3], rows[6], rows[8]); batched<<<1, 32>>>(device("rows", rows), out); }
  MODE("mixednull") { auto out = device<float>("out", 64); std::vector<float*> rows(32, out); cudaMallocHost(&rows[3], 64); cudaMallocAsync(&rows[6], 64, 0); rows[20] = nullptr;
    ANSWER("line 32, thread 20, null; good: %p %p %p", rows[3], rows[6], rows[8]); batched<<<1, 32>>>(device("rows", rows), out); }
  MODE("virtual") { auto out = device("out", with(32, 14, 0.f)); std::vector<float*> sides(32, out); sides[14] = nullptr; ANSWER("line 39 from 43, thread 14, 0 or 4"); areas<<<1, 32>>>(device("sides", sides), out); }
  MODE("printf") { ANSWER("line 48, thread 7, out + 2^32"); chatty<<<1, 32>>>(device("index", with(32, 7, 1 << 30)), device<int>("out", 32)); }
  MODE("either") { auto index = with(32, 7, 1 << 30); index[4] = 1 << 30; ANSWER("line 56, thread 7, a + 2^32"); either<<<1, 32>>>(device("index", index), device<float>("a", 32), device<float>("b", 32), device<float>("out", 32)); }
  MODE("heap") { ANSWER("line 64, thread 5, 4"); heap<<<1, 32>>>(device<int>("out", 32)); }
  MODE("first") { ANSWER("line 70 from 72, thread 3, in + 2^32"); twice<<<1, 32>>>(device<float>("in", 32), device("first", with(32, 3, 1 << 30)), device<int>("second", 32), device<float>("out", 32)); }
  MODE("second") { ANSWER("line 70 from 73, thread 3, in + 2^32"); twice<<<1, 32>>>(device<float>("in", 32), device<int>("first", 32), device("second", with(32, 3, 1 << 30)), device<float>("out", 32)); }
  MODE("graph") { cudaStream_t stream; cudaStreamCreate(&stream); cudaGraph_t graph; cudaGraphExec_t exec; auto data = device<float>("data", 1000);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); for_each<<<2, 64, 0, stream>>>(1000, Scale<float>{data, 2}); for_each<<<3, 32, 0, stream>>>(90, Scale<double>{nullptr, 2});
    cudaStreamEndCapture(stream, &graph); cudaGraphInstantiate(&exec, graph, 0); ANSWER("line 12, Scale<double>, 90 threads, null"); cudaGraphLaunch(exec, stream); }
  return finish();
}

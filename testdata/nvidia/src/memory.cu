// Bad global addresses, each with a different trap for whoever names the guilty thread. Run as: memory MODE
#include "common.h"
#include <cuda_pipeline.h>

constexpr long FAR = 1L << 36;

__global__ void take_ticket(int* counters, const long* slots) {
  int* counter = counters + slots[threadIdx.x];
  counter[64] = atomicAdd(counter, 1);
}

__global__ void histogram(int* bins, const long* keys) {
  atomicAdd(bins + keys[threadIdx.x], 1);
  linger();
}

__global__ void scatter(int* const* targets) {
  *targets[threadIdx.x] = threadIdx.x;
  linger();
}

// Lanes with a negative index branch around the load, although their address is computed and is bad.
__global__ void masked_load(const float* table, const long* indices, float* out) {
  long index = indices[threadIdx.x];
  float value = -1.0f;
  asm volatile("{ .reg .pred p; setp.ge.s64 p, %2, 0; @p ld.global.f32 %0, [%1]; }" : "+f"(value) : "l"(table + index), "l"(index));
  out[threadIdx.x] = value + index;
}

// Lanes outside the mask hold null, and a predicate keeps them from the load.
__global__ void optional_load(const float* const* sources, float* out, unsigned mask) {
  const float* source = sources[threadIdx.x];
  float value = -1.0f;
  if (mask >> threadIdx.x & 1) value = *source;
  out[threadIdx.x] = value + (source != nullptr);
}

__global__ void strided(float* table, long stride) {
  table[threadIdx.x / 2 * stride] += 1.0f;
}

// The loaded value replaces the high half of the address, the only half that tells the lanes apart.
__global__ void lookup(const float* table, float* out, long jump) {
  out[threadIdx.x] = table[threadIdx.x + (threadIdx.x == 22) * jump];
}

// Every warp may have exited by the time the fault is noticed.
__global__ void last_store(float* table, long jump) {
  table[threadIdx.x + (threadIdx.x == 2) * jump] = 1.0f;
}

__global__ void vector_load(const float* source, const long* offsets, float* out) {
  float4 v = *reinterpret_cast<const float4*>(source + offsets[threadIdx.x]);
  out[threadIdx.x] = v.x + v.y + v.z + v.w;
}

struct Node { Node* next; };

// The last load replaces its own address.
__global__ void chase(Node* nodes, Node** out) {
  Node* node = nodes[threadIdx.x].next;
  node = node->next;
  out[threadIdx.x] = node->next;
}

// The store is long gone, and its registers reused, when the warp stops.
__global__ void store_then_mix(long* table, const long* indices, long* out, int rounds) {
  long state = indices[threadIdx.x];
  table[state] = state;
  for (int i = 0; i < rounds; i++) state = state * 6364136223846793005L + (state >> 17) + i;
  out[threadIdx.x] = state;
}

__device__ __noinline__ void put(float* table, long index, float value) {
  table[index] = value;
}

__global__ void put_then_work(float* table, const long* indices, float* out, int rounds) {
  float sum = threadIdx.x;
  put(table, indices[threadIdx.x], sum);
  for (int i = 0; i < rounds; i++) sum = sum * 0.5f + i;
  out[threadIdx.x] = sum;
}

__global__ void volume(float* cells, long jump) {
  bool odd = blockIdx.x == 2 && blockIdx.y == 1 && blockIdx.z == 1 && threadIdx.x == 3 && threadIdx.y == 2 && threadIdx.z == 1;
  int cell = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  cells[cell + odd * jump] += 1.0f;
}

struct Job { int count; float gain; const float* source; const long* indices; float* out; };

__global__ void run_job(char tag, Job job) {
  if (threadIdx.x < job.count) job.out[threadIdx.x] = job.source[job.indices[threadIdx.x]] * job.gain + tag;
}

__global__ void prefetch(const float4* source, const long* indices, float4* out) {
  __shared__ float4 staged[64];
  __pipeline_memcpy_async(staged + threadIdx.x, source + indices[threadIdx.x], sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

// Runs for about ten seconds.
__global__ void bystander(volatile int* flag) {
  long long start = clock64();
  while (*flag == 0 && clock64() - start < 17000000000LL) {}
}

__global__ void late_update(float* table, const long* indices) {
  for (int i = 0; i < 100; i++) __nanosleep(1000000);
  table[indices[blockIdx.x * blockDim.x + threadIdx.x]] += 1.0f;
}

__device__ float* saved_table;

// The table is not among the parameters.
__global__ void through_global(long jump) {
  saved_table[threadIdx.x + (threadIdx.x == 19) * jump] += 1.0f;
}

int main(int argc, char** argv) {
  auto is = [&](const char* mode) { return argc > 1 && !strcmp(argv[1], mode); };
  static long indices[128];
  for (int i = 0; i < 128; i++) indices[i] = i;
  auto with = [&](int position, long value) { indices[position] = value; return upload("indices", indices, 128); };
  float *table = zeros<float>("table"), *out = zeros<float>("out");
  if (is("atom")) take_ticket<<<1, 64>>>((int*)table, with(41, FAR));
  if (is("red")) histogram<<<1, 64>>>((int*)table, with(9, FAR));
  if (is("null")) {
    int* targets[64];
    for (int i = 0; i < 64; i++) targets[i] = i == 35 || i == 36 || i == 50 ? nullptr : (int*)table + i;
    scatter<<<1, 64>>>(upload("targets", targets, 64));
  }
  if (is("predicated")) {
    const float* sources[32];
    for (int i = 0; i < 32; i++) sources[i] = i < 8 ? nullptr : table + (i == 20 ? FAR : i);
    optional_load<<<1, 32>>>(upload("sources", sources, 32), out, 0xffffff00);
  }
  if (is("skipped")) {
    for (int i = 0; i < 8; i++) indices[i] = -FAR;
    masked_load<<<1, 32>>>(table, with(20, FAR), out);
  }
  if (is("most")) strided<<<1, 32>>>(table, FAR);
  if (is("high")) lookup<<<1, 32>>>(table, out, FAR);
  if (is("exited")) last_store<<<1, 32>>>(table, FAR);
  if (is("vector")) {
    for (int i = 0; i < 32; i++) indices[i] = 4 * i;
    vector_load<<<1, 32>>>(table, with(13, 54), out);
  }
  if (is("chase")) {
    Node nodes[33];
    Node* device = (Node*)table;
    for (int i = 0; i < 32; i++) nodes[i].next = i == 11 ? device + 32 : device;
    nodes[32].next = device + FAR;
    cudaMemcpy(device, nodes, sizeof nodes, cudaMemcpyHostToDevice);
    chase<<<1, 32>>>(device, (Node**)out);
  }
  if (is("overwritten")) store_then_mix<<<1, 32>>>((long*)table, with(7, FAR), (long*)out, 1000000);
  if (is("returned")) put_then_work<<<1, 32>>>(table, with(17, FAR), out, 1000000);
  if (is("volume")) volume<<<dim3(3, 2, 2), dim3(4, 4, 4)>>>(table, FAR);
  if (is("struct")) run_job<<<1, 64>>>('j', Job{48, 2.5f, table, with(44, FAR), out});
  if (is("async")) prefetch<<<1, 64>>>((float4*)table, with(27, FAR), (float4*)out);
  if (is("global")) {
    cudaMemcpyToSymbol(saved_table, &table, sizeof table);
    through_global<<<1, 32>>>(FAR);
  }
  if (is("streams")) {
    cudaStream_t streams[3];
    for (auto& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    long* bad = with(32 + 12, FAR);
    // Loading a kernel waits for those that run, so load both first.
    cudaFuncAttributes unused;
    cudaFuncGetAttributes(&unused, bystander);
    cudaFuncGetAttributes(&unused, late_update);
    bystander<<<2, 32, 0, streams[0]>>>((int*)table);
    bystander<<<1, 64, 0, streams[1]>>>((int*)table + 1);
    late_update<<<2, 32, 0, streams[2]>>>(out, bad);
  }
  return finish();
}

// GPU faults whose launch and allocation are known. `launches CASE` runs one, and `launches` lists them.
// A comment at the end of a line marks what the report must say of that line.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

__global__ void fetch(const float* x, long first, float* out) { out[threadIdx.x] = x[first + threadIdx.x]; }

__global__ void sum(const float* x, long count, long step, float* out) {
  float total = 0;
#pragma unroll 1
  for (long i = threadIdx.x; i < count; i += step) total += x[i];
  out[threadIdx.x] = total;
}

// The delay lets the host go on before the fault.
__global__ void pick(const float* x, const int* ids, int milliseconds, float* out) {
#pragma unroll 1
  for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
  out[threadIdx.x] = x[ids[threadIdx.x]];
}

__global__ void fill(float* out, float value) { out[threadIdx.x] = value; }

namespace {

constexpr size_t BYTES = 64 << 20;
// The driver may reuse the edges of a freed block, so stale reads go to its middle.
constexpr long MIDDLE = BYTES / sizeof(float) / 2;
// Both are gigabytes away, beyond any neighbour.
constexpr long FAR = 16L << 30;
constexpr int FAR_ID = 2000000000;
constexpr long STEP = 16 << 10;
constexpr int DELAY = 50;
constexpr size_t CHUNK = 8 << 20, CHUNKS = 4;

float* out;
int* ids;

// Takes the runtime's and the driver's errors alike.
void check(int error, int line = __builtin_LINE()) {
  if (!error) return;
  fprintf(stderr, "launches.cu:%d: CUDA error %d\n", line, error);
  exit(2);
}

// A kernel that is loaded late could land in freed memory, or make the driver give up its dump.
void prepare() {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, fetch));
  check(cudaFuncGetAttributes(&attributes, sum));
  check(cudaFuncGetAttributes(&attributes, pick));
  check(cudaFuncGetAttributes(&attributes, fill));
  check(cudaMalloc(&out, 32 * sizeof(float)));
  check(cudaMalloc(&ids, 32 * sizeof(int)));
}

// Only thread 9 gets `id`. The table is not left zero, so that a good load differs from a failed one.
void set_up_pick(float* x, int id) {
  int host[32];
  for (int i = 0; i < 32; i++) host[i] = i == 9 ? id : i * 1000;
  check(cudaMemset(x, 0x3c, BYTES));
  check(cudaMemcpy(ids, host, sizeof host, cudaMemcpyHostToDevice));
}

cudaStream_t new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  return stream;
}

// The upload makes the driver allocate now what the first replay needs.
cudaGraphExec_t instantiate_and_destroy(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t ready;
  check(cudaGraphInstantiate(&ready, graph));
  check(cudaGraphDestroy(graph));
  check(cudaGraphUpload(ready, stream));
  check(cudaStreamSynchronize(stream));
  return ready;
}

cudaGraphExec_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph;
  check(cudaStreamEndCapture(stream, &graph));
  return instantiate_and_destroy(graph, stream);
}

// Twice what gets mapped, so that nothing else can lie just past the end.
CUdeviceptr reserve() {
  CUdeviceptr start;
  check(cuMemAddressReserve(&start, 2 * CHUNKS * CHUNK, 0, 0, 0));
  return start;
}

CUmemGenericAllocationHandle new_chunk() {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle chunk;
  check(cuMemCreate(&chunk, CHUNK, &properties, 0));
  return chunk;
}

void allow_access(CUdeviceptr start) {
  CUmemAccessDesc access = {};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  check(cuMemSetAccess(start, CHUNKS * CHUNK, &access, 1));
}

void freed() {
  float* x;
  check(cudaMalloc(&x, BYTES));      // allocated
  check(cudaFree(x));                // freed
  fetch<<<1, 32>>>(x, MIDDLE, out);  // launch
}

void past_end() {
  float* x;
  check(cudaMalloc(&x, BYTES));       // allocated
  sum<<<1, 32>>>(x, FAR, STEP, out);  // launch
}

void before_start() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  set_up_pick(x, -FAR_ID);
  pick<<<1, 32>>>(x, ids, 0, out);  // launch
}

void pitched() {
  float* x;
  size_t pitch;
  check(cudaMallocPitch(&x, &pitch, 1000 * sizeof(float), 8192));  // allocated
  fetch<<<1, 32>>>(x, 16000000 * (pitch / sizeof(float)), out);    // launch
}

// Above 2 MiB, so that it shares no page with another allocation.
void managed() {
  float* x;
  check(cudaMallocManaged(&x, 4 << 20));  // allocated
  check(cudaFree(x));                     // freed
  fetch<<<1, 32>>>(x, 3 << 18, out);      // launch
}

void pinned() {
  float* x;
  check(cudaMallocHost(&x, BYTES));  // allocated
  check(cudaFreeHost(x));            // freed
  fetch<<<1, 32>>>(x, MIDDLE, out);  // launch
}

void pool() {
  cudaStream_t stream = new_stream();
  cudaMemPool_t memory;
  check(cudaDeviceGetDefaultMemPool(&memory, 0));
  float* x;
  check(cudaMallocAsync(&x, BYTES, stream));  // allocated
  check(cudaFreeAsync(x, stream));            // freed
  check(cudaStreamSynchronize(stream));
  check(cudaMemPoolTrimTo(memory, 0));
  fetch<<<1, 32, 0, stream>>>(x, MIDDLE, out);  // launch
}

void mapped() {
  CUdeviceptr x = reserve();
  for (size_t i = 0; i < CHUNKS; i++) check(cuMemMap(x + i * CHUNK, CHUNK, 0, new_chunk(), 0));  // allocated
  allow_access(x);
  sum<<<1, 32>>>(reinterpret_cast<float*>(x), FAR, STEP, out);  // launch
}

void unmapped() {
  CUdeviceptr x = reserve();
  for (size_t i = 0; i < CHUNKS; i++) check(cuMemMap(x + i * CHUNK, CHUNK, 0, new_chunk(), 0));  // allocated
  allow_access(x);
  check(cuMemUnmap(x, CHUNKS * CHUNK));                                           // freed
  fetch<<<1, 32>>>(reinterpret_cast<float*>(x), 2 * CHUNK / sizeof(float), out);  // launch
}

void no_access() {
  CUdeviceptr x = reserve();
  check(cuMemMap(x, CHUNK, 0, new_chunk(), 0));              // allocated
  fetch<<<1, 32>>>(reinterpret_cast<float*>(x), 1024, out);  // launch
}

void reset() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  check(cudaDeviceReset());      // freed
  // Keeps the next context off these addresses. It fails if the driver still holds them.
  mmap(x, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  prepare();
  fetch<<<1, 32>>>(x, MIDDLE, out);  // launch
}

void graph() {
  cudaStream_t stream = new_stream();
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  fetch<<<1, 32, 0, stream>>>(x, MIDDLE, out);
  check(cudaStreamSynchronize(stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  fetch<<<1, 32, 0, stream>>>(x, MIDDLE, out);  // captured
  cudaGraphExec_t ready = end_capture(stream);
  check(cudaFree(x));                     // freed
  check(cudaGraphLaunch(ready, stream));  // launch
}

void graph_node() {
  cudaStream_t stream = new_stream();
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  long first = FAR;
  void* arguments[] = {&x, &first, &out};
  cudaKernelNodeParams kernel = {reinterpret_cast<void*>(fetch), dim3(1), dim3(32), 0, arguments, nullptr};
  cudaGraph_t built;
  cudaGraphNode_t node;
  check(cudaGraphCreate(&built, 0));
  check(cudaGraphAddKernelNode(&node, built, nullptr, 0, &kernel));  // captured
  cudaGraphExec_t ready = instantiate_and_destroy(built, stream);
  check(cudaGraphLaunch(ready, stream));  // launch
}

// The host frees the block before the replay, yet it is alive when the kernel runs.
void graph_pool() {
  cudaStream_t stream = new_stream();
  float* x;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&x, BYTES, stream));  // allocated
  fetch<<<1, 32, 0, stream>>>(x, FAR, out);   // captured
  check(cudaFreeAsync(x, stream));
  cudaGraphExec_t ready = end_capture(stream);
  check(cudaGraphLaunch(ready, stream));  // launch
}

void cooperative() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  long first = FAR;
  void* arguments[] = {&x, &first, &out};
  check(cudaLaunchCooperativeKernel(fetch, dim3(2), dim3(32), arguments));  // launch
}

void ex() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(2);
  config.blockDim = dim3(32);
  check(cudaLaunchKernelEx(&config, fetch, x, FAR, out));  // launch
}

void buffer() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  cudaFunction_t function;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(fetch)));
  struct { const float* x; long first; float* out; } arguments = {x, FAR, out};
  size_t size = sizeof arguments;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  check(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));  // launch
}

// Nothing tells the two launches apart, so the report must list both.
void twice() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  set_up_pick(x, FAR_ID);
  pick<<<1, 32>>>(x, ids, DELAY, out);  // launch
  pick<<<1, 32>>>(x, ids, DELAY, out);  // launch
}

void synced() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  set_up_pick(x, 0);
  pick<<<1, 32>>>(x, ids, DELAY, out);
  check(cudaDeviceSynchronize());
  set_up_pick(x, FAR_ID);
  pick<<<1, 32>>>(x, ids, DELAY, out);  // launch
}

void later() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  set_up_pick(x, FAR_ID);
  pick<<<1, 32>>>(x, ids, DELAY, out);  // launch
  for (int i = 0; i < 100; i++) {
    fill<<<1, 32>>>(out, i);
    fetch<<<1, 32>>>(x, i, out);
  }
}

void thread() {
  float* x;
  check(cudaMalloc(&x, BYTES));  // allocated
  set_up_pick(x, FAR_ID);
  // The other thread may have a default stream of its own.
  check(cudaDeviceSynchronize());
  std::thread([x] {
    pick<<<1, 32>>>(x, ids, DELAY, out);  // launch
  }).join();
}

#define CASE(name) {#name, name}
const struct { const char* name; void (*run)(); } CASES[] = {
    CASE(freed),       CASE(past_end), CASE(before_start), CASE(pitched), CASE(managed), CASE(pinned),     CASE(pool),
    CASE(mapped),      CASE(unmapped), CASE(no_access),    CASE(reset),   CASE(graph),   CASE(graph_node), CASE(graph_pool),
    CASE(cooperative), CASE(ex),       CASE(buffer),       CASE(twice),   CASE(synced),  CASE(later),      CASE(thread),
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    for (const auto& each : CASES) puts(each.name);
    return 0;
  }
  for (const auto& each : CASES) {
    if (strcmp(each.name, argv[1])) continue;
    prepare();
    each.run();
    check(cudaDeviceSynchronize());
    check(cudaGetLastError());
    puts("no fault");
    return 0;
  }
  fprintf(stderr, "no case is called %s\n", argv[1]);
  return 2;
}

// Everyday bugs in a grid of 2 blocks of 64. The mode is KERNEL,BAD_VALUE,THREAD.
#include "answer.h"

__global__ void csr(const int* starts, const long* columns, const float* x, float* y) {
  float sum = 0;
  for (int j = starts[INDEX]; j < starts[INDEX + 1]; j++)
    sum += x[columns[j]];  // faults
  y[INDEX] = sum;
}

__global__ void guarded(const long* at, const float* in, float* out) {
  long mine = at[INDEX];
  out[INDEX] = mine % 4 != 3 ? in[mine] : 0;  // faults
}

__global__ void staged(const long* at, const float* in, float* out) {
  __shared__ float tile[128];
  tile[threadIdx.x] = tile[threadIdx.x + 64] = in[INDEX];
  __syncthreads();
  out[INDEX] = tile[at[INDEX]];  // faults
}

__global__ void counts(const long* at, float* out) {
  __shared__ int bins[128];
  bins[threadIdx.x] = bins[threadIdx.x + 64] = 0;
  __syncthreads();
  atomicAdd(&bins[at[INDEX]], 1);  // faults
  __syncthreads();
  out[INDEX] = bins[threadIdx.x];
}

__global__ void packed(const int* offsets, double* out) {
  __shared__ __align__(16) char bytes[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) bytes[i] = i;
  __syncthreads();
  out[INDEX] = *reinterpret_cast<double*>(bytes + offsets[INDEX]);  // faults
}

__global__ void packed_pair(double* out, int odd, int skew) {
  __shared__ __align__(16) float words[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) words[i] = i;
  __syncthreads();
  float2 pair = *reinterpret_cast<float2*>(&words[2 * threadIdx.x + (INDEX == odd ? skew : 0)]);  // faults
  out[INDEX] = pair.x * pair.y;
}

__global__ void packed_dynamic(const int* offsets, long* out) {
  extern __shared__ int cells[];
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[INDEX] += *reinterpret_cast<long*>(cells + offsets[INDEX] / 4);  // faults
}

__global__ void overflow(const int* rows, const float* in, float* out, int pitch) {
  int at = rows[INDEX] * pitch + threadIdx.x;
  out[INDEX] = in[at];  // faults
}

__global__ void overflow_store(const int* rows, float* out, int pitch) {
  out[rows[INDEX] * pitch + threadIdx.x] = 1;  // faults
  __syncthreads();
  out[INDEX] += 2;
}

__global__ void overflow_own(const float* in, float* out, int odd, int scale) {
  int at = INDEX == odd ? INDEX * scale : INDEX;
  out[INDEX] = in[at] + 1;  // faults
}

__global__ void tail(const float* in, float* out, long start) {
  out[INDEX] = 2 * in[start + INDEX];  // faults
}

__global__ void tail_store(float* data, float* out, int start) {
  data[start + INDEX] = out[INDEX];  // faults
  __syncthreads();
  out[INDEX] = out[INDEX ^ 1];
}

__global__ void strides(const float* in, float* out, long count) {
  float sum = 0;
  for (long i = INDEX; i < count; i += gridDim.x * blockDim.x) sum += in[i];  // faults
  out[INDEX] = sum;
}

__global__ void columns(const float* in, float* out, long pitch) {
  out[INDEX] = in[INDEX * pitch];  // faults
}

__global__ void batch(const float* const* inputs, float* out) {
  const float* mine = inputs[INDEX];
  out[INDEX] = mine[0] + (mine == out);  // faults
}

struct Node { const Node* next; long value; };
__global__ void walk(const Node* nodes, long* out) {
  long sum = 0;
  for (const Node* node = nodes + INDEX; node; node = node->next) sum += node->value;  // faults
  out[INDEX] = sum;
}

__global__ void leaves_early(const long* at, float* data, float* out) {
  data[at[INDEX]] = 1;  // faults
  if (threadIdx.x % 2) return;
  for (int i = 0; i < 500; i++) out[INDEX] = __sinf(out[128 + (i & 7)]);
}

__global__ void two_loads(const long* at, const float* a, const float* b, float* out) {
  out[INDEX] = a[INDEX] * b[at[INDEX]] + a[at[INDEX] & 63];  // faults
}

__global__ void probe(const long* at, int* slots, float* out) {
  long slot = at[INDEX];
  while (atomicCAS(&slots[slot], 0, INDEX + 1) != 0) slot++;  // faults
  out[INDEX] = slot;
}

__device__ float rec(const float* in, const long* at, int depth) {
  if (depth == 0) return in[at[INDEX]];  // faults
  return rec(in, at, depth - 1) * in[depth] + rec(in, at, depth / 2);
}
__global__ void recursive(const long* at, const float* in, float* out, int depth) {
  out[INDEX] = rec(in, at, depth);
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  const long bad = mode.number(1), floats = 1 << 19;
  const int thread = mode.number(2);
  // `in` fills a 2 MiB block, or as many as a fourth word says.
  const long size = floats * (mode.number(3) ? mode.number(3) : 1);
  float *in = allocate<float>("in", size), *out = allocate<float>("out", 1024);
  long* at = filled<long>("at", 128, [&](int i) { return i == thread ? bad : i; });
  auto ints = [&](int scale) { return filled<int>("ints", 128, [&](int i) { return i == thread ? bad : i % 64 * scale; }); };
  const bool to_the_end = mode.is("tail") || mode.is("tail_store");
  if (mode.is("strides")) answer("guilty", 128, [&](int i) { return i < thread; });
  else if (mode.is("columns")) answer("guilty", 128, [&](int i) { return i * bad >= size; });
  else answer("guilty", 128, [&](int i) { return to_the_end ? i >= thread : i == thread; });
  if (mode.is("csr")) {
    auto start = [](int row) { return row * 3 + row % 3; };
    long* columns = filled<long>("columns", 512, [&](int j) { return j == start(thread) ? bad : scramble(j) % size; });
    csr<<<2, 64>>>(filled<int>("starts", 129, start), columns, in, out);
  }
  if (mode.is("guarded")) guarded<<<2, 64>>>(filled<long>("at", 128, [&](int i) { return i == thread ? bad : i % 4 == 3 ? (1L << 40) + 3 : i; }), in, out);
  if (mode.is("staged")) staged<<<2, 64>>>(at, in, out);
  if (mode.is("counts")) counts<<<2, 64>>>(at, out);
  if (mode.is("packed")) packed<<<2, 64>>>(ints(8), (double*)out);
  if (mode.is("packed_pair")) packed_pair<<<2, 64>>>((double*)out, thread, bad);
  if (mode.is("packed_dynamic")) packed_dynamic<<<2, 64, 1024>>>(ints(8), (long*)out);
  if (mode.is("overflow")) overflow<<<2, 64>>>(ints(1), in, out, 4096);
  if (mode.is("overflow_store")) overflow_store<<<2, 64>>>(ints(1), in, 4096);
  if (mode.is("overflow_own")) overflow_own<<<2, 64>>>(in, out, thread, bad);
  if (mode.is("tail")) tail<<<2, 64>>>(in, out, size - thread);
  if (mode.is("tail_store")) tail_store<<<2, 64>>>(in, out, size - thread);
  if (mode.is("strides")) strides<<<2, 64>>>(in, out, size + thread);
  if (mode.is("columns")) columns<<<2, 64>>>(in, out, bad);
  if (mode.is("batch") || mode.is("batch_freed")) {
    // The good pointers lead into allocations that no parameter names.
    float* parts[5];
    for (float*& part : parts) part = allocate<float>("part", size);
    float* odd = mode.is("batch_freed") ? parts[2] : bad ? in + bad : nullptr;
    auto inputs = filled<float*>("inputs", 128, [&](int i) { return i == thread ? odd : i % 11 ? out : parts[i % 2 * 4] + size - 1; });
    if (mode.is("batch_freed")) cudaFree(parts[2]);
    batch<<<2, 64>>>(inputs, out);
  }
  if (mode.is("walk")) {
    Node* ends = allocate<Node>("ends", 128);
    walk<<<2, 64>>>(filled<Node>("nodes", 128, [&](int i) { return Node{i == thread ? ends + bad : i % 3 ? ends + i : nullptr, i}; }), (long*)out);
  }
  if (mode.is("leaves_early")) leaves_early<<<2, 64>>>(filled<long>("at", 128, [&](int i) { return i == thread ? bad : scramble(i) % size; }), in, out);
  if (mode.is("two_loads")) two_loads<<<2, 64>>>(at, out, in, out);
  if (mode.is("probe")) probe<<<2, 64>>>(at, (int*)in, out);
  if (mode.is("recursive")) recursive<<<2, 64>>>(at, in, out, 3);
  return finish();
}

// Look-ups in a table of any size, with one bad id. The mode is KERNEL,TABLE_MIB,IDS,BAD_ID,THREAD.
#include "answer.h"

const int WIDTH = 64, THREADS = 128;

__global__ void lookup(const float* table, const int* ids, float* out, long width) {
  out[INDEX] = table[ids[INDEX] * width];  // faults
}

__global__ void row_sum(const float* table, const int* ids, float* out, int width) {
  const float* row = table + size_t(ids[INDEX]) * width;
  float sum = 0;
  for (int d = 0; d < width; d++) sum += row[d];  // faults
  out[INDEX] = sum;
}

__global__ void row_copy(const float4* table, const int* ids, float4* out, int width) {
  long id = ids[INDEX];
  for (int d = 0; d < width / 4; d++) out[INDEX * width / 4 + d] = table[id * (width / 4) + d];  // faults
}

__global__ void gradient(float* table, const int* ids, float* out, long width) {
  atomicAdd(&table[ids[INDEX] * width], out[INDEX]);  // faults
  __syncthreads();
  out[INDEX] = out[INDEX ^ 1] + 1;
}

__global__ void clear_rows(float* table, const int* ids, float* out, long width) {
  long id = ids[INDEX];
  for (int d = 0; d < width; d++) table[id * width + d] = 0;  // faults
  __syncthreads();
  out[INDEX] += 1;
}

__global__ void bag(const float* table, const int* ids, float* out, long width, int length) {
  float sum = 0;
  for (int k = 0; k < length; k++) sum += table[ids[k * THREADS + INDEX] * width];  // faults
  out[INDEX] = sum / length;
}

__global__ void unpadded(const float* table, const int* ids, float* out, long width) {
  int id = ids[INDEX];
  float value = 0;
  if (id != 0) value = table[id * width];  // faults
  out[INDEX] = value * rsqrtf(width) + id;
}

__global__ void eight_wide(const float* table, const int* ids, float* out, long width) {
  out[INDEX] = 2 * table[ids[INDEX / 8 * 8] * width + threadIdx.x % 8];  // faults
}

struct Layer { const float* table; long width; };
__global__ void indirect(const Layer* layer, const int* ids, float* out) {
  out[INDEX] = layer->table[ids[INDEX] * layer->width] + ids[INDEX];  // faults
}

__global__ void either(const float* even, const float* odd, const int* ids, float* out, long width) {
  const float* table = threadIdx.x % 2 ? odd : even;
  out[INDEX] = table[ids[INDEX] * width] + ids[INDEX];  // faults
}

__global__ void narrow(const float* table, const int* ids, float* out, int width) {
  out[INDEX] = table[ids[INDEX] * width];  // faults
}

__device__ __noinline__ float fetch(const float* table, long at) {
  return table[at];  // faults
}
__global__ void called(const float* table, const int* ids, float* out, long width) {
  out[INDEX] = fetch(table, ids[INDEX] * width) + fetch(out, INDEX);
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  const long rows = mode.number(1) * 4096, bad = mode.number(3);
  const int thread = mode.number(4), guilty = mode.is("eight_wide") ? thread / 8 * 8 : thread;
  const std::string spread = mode.words[2];
  // `centred` gets a pointer to the table's middle, and so has good ids below 0.
  const long origin = mode.is("centred") ? rows / 2 : 0;
  auto id = [&](int i) -> int {
    long any = scramble(i + 1000 * thread) % rows;
    if (i % THREADS == guilty && i / THREADS == (mode.is("bag") ? 2 : 0)) return bad;
    if (spread == "padded") return i % 32 % 13 == 3 || i % 32 == 8 ? rows / 2 + any / 2 - origin : 0;
    if (spread == "single") return i % 32 == (guilty + 8) % 32 ? rows - 1 - origin : 0;
    if (spread == "zipf") return (any - origin) / (1L << scramble(i + thread) % 24);
    return spread == "low" ? i : any - origin;
  };
  // The order of allocation varies with the thread's number.
  if (thread % 3 == 1) allocate<char>("weights", 2L << 30);
  float* table = thread % 2 ? allocate<float>("table", rows * WIDTH) : nullptr;
  int* ids = filled<int>("ids", 5 * THREADS, id);
  float* out = allocate<float>("out", THREADS * WIDTH);
  if (!table) table = allocate<float>("table", rows * WIDTH);
  answer("guilty", THREADS, [&](int i) { return (mode.is("eight_wide") ? i / 8 * 8 : i) == guilty; });
  if (mode.is("lookup") || mode.is("centred")) lookup<<<2, 64>>>(table + origin * WIDTH, ids, out, WIDTH);
  if (mode.is("row_sum")) row_sum<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("row_copy")) row_copy<<<2, 64>>>((float4*)table, ids, (float4*)out, WIDTH);
  if (mode.is("gradient")) gradient<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("clear_rows")) clear_rows<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("bag")) bag<<<2, 64>>>(table, ids, out, WIDTH, 5);
  if (mode.is("unpadded")) unpadded<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("eight_wide")) eight_wide<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("indirect")) indirect<<<2, 64>>>(filled<Layer>("layer", 1, [&](int) { return Layer{table, WIDTH}; }), ids, out);
  if (mode.is("either")) either<<<2, 64>>>(table, allocate<float>("odd", rows * WIDTH), ids, out, WIDTH);
  if (mode.is("narrow")) narrow<<<2, 64>>>(table, ids, out, WIDTH);
  if (mode.is("called")) called<<<2, 64>>>(table, ids, out, WIDTH);
  return finish();
}

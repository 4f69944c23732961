#define CCCL_ENABLE_ASSERTIONS
#include "trial.h"
#include <cuda/std/span>
#include <cuda/atomic>
#include <mma.h>
#include <cooperative_groups.h>
using namespace nvcuda;
__global__ void spans(cuda::std::span<float> s, const int* at) { s[at[threadIdx.x]] = 1; }
__global__ void branches(const int* v, int* out) {
  int x = v[threadIdx.x];
  if (x & 64) { out[0] = x; assert(x < 100); }
  else { out[1] = x; assert(x >= 0 && x < 50); }
}
__global__ void cases(const long* v, const float* a, float* out) {
  long x = v[threadIdx.x]; float r = 0;
  switch (threadIdx.x % 7) {
    case 0: r = a[x % 8] + 1; break;
    case 1: r = __sinf(a[x % 9]); break;
    case 2: r = a[x] * 5; break;
    case 3: r = __expf(a[x % 5]); break;
    case 4: r = 7 - a[x % 3]; break;
    case 5: r = 1 / a[x % 11]; break;
  }
  out[threadIdx.x] = r;
}
__global__ void early(const long* v, float* out) {
  long x = v[threadIdx.x];
  if (threadIdx.x < 9) { out[x] = 1; return; }
  for (int i = 0; i < 2000; i++) out[threadIdx.x] = __sinf(out[32 + (i & 7)]);
}
__global__ void fragments(const half* a, float* c, long far) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fa; wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> fb; wmma::fragment<wmma::accumulator, 16, 16, 16, float> fc;
  wmma::fill_fragment(fc, 0); wmma::load_matrix_sync(fa, a, 16);
  wmma::load_matrix_sync(fb, a + far * (threadIdx.x / 32), 16);
  wmma::mma_sync(fc, fa, fb, fc); wmma::store_matrix_sync(c, fc, 16, wmma::mem_row_major);
}
__global__ void insert(const long* v, int* table) {
  long slot = v[threadIdx.x];
  while (atomicCAS(&table[slot], 0, threadIdx.x + 1) != 0) slot++;
  __syncthreads(); table[200] = 1;
}
struct Big { int pad[2000]; const long* v; float* out; };
__global__ void big(const __grid_constant__ Big b, int last) { b.out[b.v[threadIdx.x]] += b.pad[threadIdx.x] + last; __syncthreads(); b.out[0] = 1; }
__global__ void phases(const long* v, float* out) {
  auto grid = cooperative_groups::this_grid();
  out[v[grid.thread_rank()]] = 1;
  grid.sync();
  out[0] += 1;
}
__global__ void search(const long* v, const float* a, float* out) {
  long lo = 0, hi = v[threadIdx.x];
  while (lo < hi) { long mid = (lo + hi) / 2;
    if (a[mid] < 1) lo = mid + 1; else hi = mid; }
  out[threadIdx.x] = lo;
}
__global__ void guarded(const long* v, const float* a, float* out) {
  long x = v[threadIdx.x];
  float r = x >= 0 ? a[x] : 0;
  r += out[threadIdx.x] > 3 ? 1 : 2;
  out[threadIdx.x] = r;
}
__global__ void rows(const float* a, float* out, long pitch, int n) {
  float s = 0;
  for (int i = 0; i < n; i++) s += a[i * pitch + threadIdx.x];
  out[threadIdx.x] = s;
}
__global__ void copy4(const float* a, float4* out, int skip) { out[threadIdx.x] = reinterpret_cast<const float4*>(a + skip * blockIdx.x)[threadIdx.x]; __syncthreads(); }
__global__ void transposed(const long* v, float* out) {
  __shared__ float tile[32][33];
  tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[v[threadIdx.y * 32 + threadIdx.x]][threadIdx.y];
}
__global__ void optional(const float** p, float* out) {
  const float* q = p[threadIdx.x]; float r = 0;
  if (q) r = q[3];
  __syncthreads();
  out[threadIdx.x] = r;
}
int main(int, char** argv) {
  auto f = device<float>("f", 1024); const long far = 1L << 36, back = -300000000;
  auto v = [](int at, long x) { return device("v", with<long>(256, at, x)); };
  MODE("span") { ANSWER("8 t5"); spans<<<1, 32>>>({f, 32}, device("v", with(32, 5, 99))); }
  MODE("br1") { ANSWER("11 t5"); branches<<<1, 32>>>(device("v", with(32, 5, 120)), (int*)f); }
  MODE("br2") { ANSWER("12 t5"); branches<<<1, 32>>>(device("v", with(32, 5, 55)), (int*)f); }
  MODE("switch") { auto all = with<long>(32, 9, far); all[10] = all[7] = far; ANSWER("19 t9"); cases<<<1, 32>>>(device("v", all), f, f); }
  MODE("early") { auto all = with<long>(32, 4, far); all[20] = far; ANSWER("28 t4"); early<<<1, 32>>>(device("v", all), f); }
  MODE("wmma") { ANSWER("34 t32-63"); fragments<<<1, 64>>>((half*)f, f, far); }
  MODE("cas") { ANSWER("39 t40"); insert<<<1, 64>>>(v(40, back), (int*)f); }
  MODE("big") { static Big b; b.v = v(6, back); b.out = f; ANSWER("43 t6 last=77"); big<<<1, 32>>>(b, 77); }
  MODE("coop") { auto p = v(70, far); void* args[] = {&p, &f}; ANSWER("46 b1 t6"); cudaLaunchCooperativeKernel((void*)phases, 4, 64, args); }
  MODE("search") { ANSWER("53 t12"); search<<<1, 32>>>(v(12, far * 4), f, f); }
  MODE("guard") { auto all = with<long>(32, 4, far); all[2] = -far; all[9] = back; ANSWER("58 t4"); guarded<<<1, 32>>>(device("v", all), f, f); }
  MODE("rows") { ANSWER("64 all"); rows<<<1, 32>>>(f, f, -(1 << 22), 1000); }
  MODE("copy4") { ANSWER("67 b1-3"); copy4<<<4, 32>>>(f, (float4*)f, 129); }
  MODE("tile") { ANSWER("72 t(6,2)"); transposed<<<1, dim3(32, 8)>>>(v(70, 500), f); }
  MODE("opt") { std::vector<const float*> p(32, f); p[1] = p[2] = nullptr; p[8] = f + back; ANSWER("76 t8"); optional<<<1, 32>>>(device("p", p), f); }
  return finish();
}

// Kernels that make the compiler emit as many instruction forms as possible. They are never run.
// SM is the target's number, given by generate.py: sm_70 is assembled from compute_75 PTX.
#include <cassert>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;
#define TID threadIdx.x
#define PTX asm volatile

template <class T> __device__ __noinline__ void copy_generic(T* to, const T* from) { to[3] = from[-5]; }
__constant__ uint4 table[256];

template <class T> __global__ void copy(T* out, const T* in, T** pointers, int i, u32 u) {
  __shared__ T shared[256];
  T local[24];
  for (int k = 0; k < 24; k += 8) local[k + (i & 7)] = in[k * 4096 - 9000];
  shared[TID] = local[TID];
  shared[TID + i + 3] = local[i + 2];
  shared[7] = in[u];
  __syncthreads();
  out[TID] = shared[TID * i - 2];
  out[TID + 1000] = shared[i + 1];
  out[u] = shared[9];
  *(T*)((char*)out + (TID * 16u + u)) = *(const T*)((const char*)in + TID * 16u);
  out[i - 77] = ((const T*)table)[TID + 2];
  out[blockIdx.x] = ((const T*)table)[i];
  *pointers[TID] = *pointers[i];
  copy_generic(i ? local : shared, pointers[1]);
  copy_generic(out, shared);
}
#define COPY(T) template __global__ void copy(T*, const T*, T**, int, u32);
COPY(char) COPY(unsigned char) COPY(short) COPY(unsigned short) COPY(int) COPY(u64) COPY(uint4)

__global__ void sign_extend(int* out, volatile signed char* a, volatile short* b, short** c, int i) {
  extern __shared__ signed char bytes[];
  out[TID] = a[TID] + b[i] + *c[TID] + bytes[TID] + ((short*)bytes)[i] + __ldg(out + 9) + __ldcs(out + i) +
             __ldcv(out - i) + ((signed char*)table)[TID] + ((short*)table)[TID];
  __stwt(out + 4, i);
}

#define ATOMIC(NAME, T, ...)                                                           \
  __global__ void NAME(T* global, T** generic, T* out, T v, int i) {                   \
    __shared__ T shared[64];                                                           \
    auto apply = [&](T* p) { return __VA_ARGS__; };                                    \
    out[TID] = apply(global + TID + 4), apply(global + TID - 4), apply(global + i);    \
    out[TID + 64] = apply(shared + TID + 1), apply(shared + TID + i), apply(shared + i); \
    out[TID + 128] = apply(generic[TID] + 2), apply(generic[i]);                       \
  }
ATOMIC(add_u32, u32, atomicAdd(p, v) + atomicAdd(p + 1, 1) + atomicInc(p, v) + atomicDec_system(p, v))
ATOMIC(bits_u32, u32, atomicAnd(p, v) + atomicOr_block(p, v) + atomicXor(p, v) + atomicExch(p, v))
ATOMIC(min_s32, int, atomicMin(p, v) + atomicMax(p, v))
ATOMIC(add_u64, u64, atomicAdd(p, v) + atomicExch(p, v) + atomicOr(p, v))
ATOMIC(min_s64, i64, atomicMin(p, v))
ATOMIC(add_f32, float, atomicAdd(p, v))
ATOMIC(add_f64, double, atomicAdd(p, v))
ATOMIC(add_f16, __half, atomicAdd(p, v))
ATOMIC(add_f16x2, __half2, atomicAdd(p, v))
ATOMIC(cas_u32, u32, atomicCAS(p, v, i))
ATOMIC(cas_u64, u64, atomicCAS(p, v, i))

#if SM >= 90
struct alignas(16) Pair { u64 low, high; };
ATOMIC(cas_128, Pair, atomicCAS(p, v, atomicExch(p + 1, v)))
ATOMIC(add_bf16x2, __nv_bfloat162, atomicAdd(p, v))
__global__ void add_vectors(float2* two, float4* four) {
  two[0] = atomicAdd(two + TID, two[1]), atomicAdd(two + TID + 9, two[2]);
  four[0] = atomicAdd(four + TID, four[1]), atomicAdd(four + TID + 9, four[2]);
}
#endif

template <class T> __global__ void integers(T* p, T u, T v) {
  T a = p[TID], b = p[TID + 32], c = p[TID + 64];
  p[TID] = a / b + a % u + (a << (b & 63)) + (c >> (u & 63)) + min(a, b) * max(c, u) + (a < v ? b : ~c);
  p[TID + 32] = __popcll(a) + __clzll(b) + __brevll(c) + __mul64hi(a, b) + __umulhi(a, u) + __sad(a, b, c) +
                __dp4a((int)a, (int)b, (int)c) + __byte_perm(a, b, c) + abs((int)a) + __vmaxs2(a, b) +
                __vabsdiffu4(a, c) + __vimax3_s32(a, b, c) + __viaddmax_s32(a, b, u) + __fns(a, b, c);
  for (T i = blockIdx.x; i < u; i += v)
    p[(u * v + (i >> 3) ^ __popc(u) ^ __clz(v) ^ __brev(i)) + (i > 9 && v < 4 ? min(u, i) : (short)v)] += a;
}
template __global__ void integers(int*, int, int);
template __global__ void integers(i64*, i64, i64);
template __global__ void integers(u64*, u64, u64);

template <class T> __global__ void reals(T* p, i64* q, T u, int n) {
  T a = p[TID], b = p[TID + 32];
  p[TID] = a / b + sqrt(a) * exp(b) + fmin(a, u) + floor(a) + rint(u) + (a > b) + T(q[TID]) + T(n) + T(u32(q[1])) +
           double(a) * 0.3 + float(b) + __sinf(a) + (u * u + 2 > 5 ? u : 1);
  q[TID] = i64(a) + int(b) + u64(u) + u32(u) + short(a) + (unsigned char)b;
}
template __global__ void reals(float*, i64*, float, int);
template __global__ void reals(double*, i64*, double, int);

__global__ void halves(__half2* p, float* f, __half2 u) {
  __half2 a = p[TID], b = p[TID + 32];
  p[TID] = __hfma2(a, b, u) * a + __hgt2(a, b) + __hmax2(a, u) + __floats2half2_rn(f[0], f[TID]) + h2exp(a);
  if (__hblt2(a, b)) f[TID] = __low2float(a) + __bfloat162float(__float2bfloat16(f[3])) + float(__half(f[1] * 0.1));
}

__global__ void warps(int* p, u64* q, u32 mask, cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  int v = p[TID], same;
  v += __shfl_sync(mask, v, 3) + __shfl_xor_sync(~0u, v, v) + __shfl_up_sync(~0u, v, 1) + __ballot_sync(~0u, v > 3);
  v += __any_sync(mask, v) + __match_any_sync(~0u, v) + __match_all_sync(~0u, q[TID], &same) + __activemask();
  v += __syncthreads_count(v) + __syncthreads_or(v > 4) + same + clock() + __isShared((void*)q[1]);
  __syncwarp(v), __threadfence(), __threadfence_system(), __nanosleep(v);
  PTX("bar.arrive 1, 64; bar.sync %0, 64; bar.sync %0, %0; bar.sync 2, %0;" ::"r"(v));
  PTX("prefetch.global.L2 [%0];" ::"l"(q + TID));
#if SM >= 80
  v += __reduce_add_sync(~0u, v);
#endif
  q[TID] = clock64() + v + tex2D<float4>(texture, v, 1).z + surf2Dread<int>(surface, v, 1);
  if (v == 3) __trap();
  if (v == 9) __brkpt();
}

__device__ __noinline__ int recurse(int n) { return n < 2 ? n : recurse(n - 1) * recurse(n - 2); }
__global__ void control(int* p, int (*callback)(int), int n) {
  switch (p[TID]) {
    case 0: p[1] = recurse(n); break;
    case 1: p[9] = callback(n); break;
    case 2: printf("%d\n", n); break;
    case 3: while (((volatile int*)p)[n]) {} break;
    case 4: p[4] = n * n; break;
    case 5: p[n] = 5; return;
  }
  p[2] = n;
}

// The tests look for these line numbers in the arguments of each call to __assertfail.
__global__ void asserts(const int* p, int n) {
#line 1001
  assert(p[TID] < n && "first");
#line 70002
  for (int i = 0; i < n; i++) assert(p[i] != 7);
}

template <class In, class Sum, int M, int N, int K> __global__ void multiply(const In* in, Sum* out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, M, N, K, In, row_major> a;
  fragment<matrix_b, M, N, K, In, col_major> b;
  fragment<accumulator, M, N, K, Sum> c;
  load_matrix_sync(a, in, 32), load_matrix_sync(b, in + 512, 32), load_matrix_sync(c, out, 32, mem_row_major);
  mma_sync(c, a, b, c);
  store_matrix_sync(out, c, 32, mem_col_major);
}
#define MULTIPLY(In, Sum, M, N, K) template __global__ void multiply<In, Sum, M, N, K>(const In*, Sum*);
#if SM >= 75
MULTIPLY(__half, float, 16, 16, 16) MULTIPLY(__half, __half, 16, 16, 16) MULTIPLY(signed char, int, 16, 16, 16)
#endif
#if SM >= 80
MULTIPLY(__nv_bfloat16, float, 16, 16, 16) MULTIPLY(double, double, 8, 8, 4)
#endif

__global__ void shared_tiles(uint4* p, int i) {
  __shared__ uint4 tile[256];
  u32 lane = __cvta_generic_to_shared(tile + TID), at = lane + i * 16;
  uint4 v = p[TID];
  u64 wide = i;
#if SM >= 80
  PTX("cp.async.ca.shared.global [%0+16], [%1+64], 4;" ::"r"(lane), "l"(p + TID));
  PTX("cp.async.ca.shared.global [%0+-32], [%1+-64], 8;" ::"r"(at), "l"(p + i));
  PTX("cp.async.cg.shared.global [%0+2048], [%1+1024], 16, %2;" ::"r"(at), "l"(p + TID), "r"(v.x));
  PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(i), "l"((char*)p + TID), "r"(v.y ? 16 : 0));
  PTX("cp.async.commit_group; cp.async.wait_group 0;");
  PTX("mbarrier.init.shared.b64 [%0], 32; cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(i));
  PTX("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(wide) : "r"(at));
  PTX("{.reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 2, p;}" : "=r"(v.w) : "r"(i), "l"(wide));
  p[TID + 32] = v;
#endif
#if SM >= 75
  PTX("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4+32];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(at));
  p[TID + 64] = v;
  PTX("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(v.x), "=r"(v.y) : "r"(lane));
  PTX("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(v.z) : "r"(i));
  PTX("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(v.w));
#endif
#if SM >= 90
  PTX("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0+64], {%1,%2,%3,%4};" ::"r"(at), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
  PTX("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(lane), "r"(v.x));
  PTX("barrier.cluster.arrive; barrier.cluster.wait; fence.proxy.async;");
  PTX("mapa.shared::cluster.u32 %0, %0, 1; st.shared::cluster.u32 [%0], %0;" : "+r"(at));
  PTX("{.reg .pred p; elect.sync %0|p, -1; @p mbarrier.arrive.expect_tx.shared.b64 _, [%1], 64;}" : "=r"(v.x) : "r"(i));
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 64, [%0];" ::"r"(i), "l"(p));
  PTX("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%0}], [%0];" ::"r"(i), "l"(p));
  PTX("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%1, {%0}], [%0]; cp.async.bulk.commit_group;" ::"r"(i), "l"(p));
  PTX("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 2, p;}" : "=r"(v.y) : "r"(i));
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  PTX("wgmma.fence.sync.aligned;");
  PTX("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "+f"((float&)v.x), "+f"((float&)v.y), "+f"((float&)v.z), "+f"((float&)v.w) : "l"(wide));
#endif
#if SM >= 100
  u64 a, b, c;
  PTX("ld.global.v4.u64 {%0,%1,%2,%3}, [%4+64];" : "=l"(a), "=l"(b), "=l"(c), "=l"(wide) : "l"(p + TID));
  PTX("fma.rn.f32x2 %0, %0, %1, %2; add.f32x2 %1, %1, %0; mul.f32x2 %2, %2, %0;" : "+l"(a), "+l"(b), "+l"(c));
  PTX("st.global.v4.u64 [%4+-64], {%0,%1,%2,%3};" ::"l"(a), "l"(b), "l"(c), "l"(wide), "l"(p + TID));
#endif
  p[TID] = v;
}

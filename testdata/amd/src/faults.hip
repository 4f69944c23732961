// Kernels whose accesses the tests make go wrong, by the arguments that they give.
#include "prelude.h"

#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()

__global__ void gather(const float* table, const int* indices, float* out) {
  int row = BLOCK * 256 + THREAD;
  out[row] = table[indices[row]] * 2;
}

__global__ void scale_rows(float* x, int stride) {
  int at = BLOCK * stride + THREAD;
  x[at] *= 2;
}

__global__ void add(const float* a, const float* b, float* out, unsigned n) {
  unsigned at = BLOCK * __builtin_amdgcn_workgroup_size_x() + THREAD;
  if (at < n) out[at] = a[at] + b[at];
}

__global__ void sum(const float* x, float* out, int n, long stride) {
  float total = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) total += x[i * stride + THREAD];
  out[THREAD] = total;
}

__global__ void follow(float** rows, float* out) {
  out[THREAD] = *rows[THREAD] * 2;
}

// The kernels below clear their registers after the access, so its address can only be computed again from the launch.
INLINE void forget() {
  asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n v_mov_b32 v\\n, 0\n s_mov_b32 s\\n, 0\n .endr\n s_sleep 1" ::: "memory");
}

__global__ void fill(long* out) {
  out[THREAD] = 7;
  forget();
}

__global__ void count(int* bins, const long* keys) {
  __atomic_fetch_add(&bins[keys[THREAD]], 1, __ATOMIC_RELAXED);
  forget();
}

__global__ void clear_some(int* out, int n) {
  if ((int)THREAD < n) out[THREAD] = 0;
  forget();
}

__global__ void broadcast(const int* __restrict__ value, int* __restrict__ out) {
  out[THREAD] = *value;
  forget();
}

__global__ void reverse(short* out, int last) {
  out[last - (int)THREAD] = 0;
  forget();
}

__global__ void wide(char* out, long stride, long back) {
  out[BLOCK * stride - back + THREAD * stride] = 0;
  forget();
}

__global__ void tile(int* out, unsigned pitch) {
  out[__builtin_amdgcn_workitem_id_y() * pitch + (THREAD >> 1 ^ 3) + THREAD * 100] = 0;
  forget();
}

__global__ void choose(int* first, int* second, unsigned n) {
  (THREAD < n ? first : second)[THREAD] = 0;
  forget();
}

// Switches on a value of each thread's own. The mode is KERNEL,BAD_INDEX,THREAD.
// Only the threads of case 5 use their pointer. The others hold null.
#include "answer.h"

#define OTHER_CASES(x)                                 \
  case 0: x = __sinf(x) + out[64]; break;              \
  case 1: x = __expf(x) * out[65]; break;              \
  case 2: x = sqrtf(x + out[66]); break;               \
  case 3: x = __logf(x + 2) - out[67]; break;          \
  case 4: x = atomicAdd(&out[68], x); break;           \
  case 6: x = __cosf(x) * out[69] + 3; break;          \
  case 7: x = __tanf(x + out[70]); break;              \
  case 8: out[71] = x; x = x * x + 8; break;           \
  case 9: x = fmaxf(out[72], out[73]) + x; break;      \
  case 10: x = __powf(x, out[74]); break;              \
  case 11: x = floorf(x * out[75]); break;

__global__ void load_case(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  switch (ops[threadIdx.x]) {
    OTHER_CASES(x)
    case 5: x += *mine; break;  // faults
  }
  out[threadIdx.x] = x + (mine != nullptr);
}

__global__ void store_case(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  switch (ops[threadIdx.x]) {
    OTHER_CASES(x)
    case 5: *mine = x; break;  // faults
  }
  __syncthreads();
  out[threadIdx.x] += x + (mine != nullptr);
}

__global__ void interpret(const int* ops, float* const* pointers, float* out, int steps) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  for (int step = 0; step < steps; step++) {
    switch (ops[step * 64 + threadIdx.x]) {
      OTHER_CASES(x)
      case 5: x += *mine; break;  // faults
    }
  }
  out[threadIdx.x] = x;
}

__global__ void interpret_store(const int* ops, float* const* pointers, float* out, int steps) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  for (int step = 0; step < steps; step++) {
    switch (ops[step * 64 + threadIdx.x]) {
      OTHER_CASES(x)
      case 5: *mine = x; break;  // faults
    }
  }
  out[threadIdx.x] = x;
}

__global__ void before_switch(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  int op = ops[threadIdx.x];
  if (op == 5) *mine = x;  // faults
  switch (op) { OTHER_CASES(x) }
  __syncthreads();
  out[threadIdx.x] += x;
}

__global__ void falls_through(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  switch (ops[threadIdx.x]) {
    OTHER_CASES(x)
    case 5: x += *mine;  // faults
    case 12: out[76] = x; x = __expf(x); break;
  }
  out[threadIdx.x] = x;
}

__global__ void slow_case(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  switch (ops[threadIdx.x]) {
    OTHER_CASES(x)
    case 5: x = *mine / x; break;  // faults
    case 12: x = powf(x, out[76]) / out[77]; break;
  }
  out[threadIdx.x] = x / out[78] + (mine != nullptr);
}

__device__ __noinline__ float apply(int op, float x, const float* mine, float* out) {
  switch (op) {
    OTHER_CASES(x)
    case 5: return x * *mine;  // faults
  }
  return x;
}
__global__ void in_callee(const int* ops, float* const* pointers, float* out) {
  out[threadIdx.x] = apply(ops[threadIdx.x], threadIdx.x, pointers[threadIdx.x], out);
}

__global__ void few_cases(const int* ops, float* const* pointers, float* out) {
  float x = threadIdx.x, *mine = pointers[threadIdx.x];
  switch (ops[threadIdx.x]) {
    case 4: x = __sinf(x) + out[64]; break;
    case 5: x += *mine; break;  // faults
    case 6: x = atomicAdd(&out[68], x); break;
    case 7: x = __expf(x) * out[65]; break;
  }
  out[threadIdx.x] = x;
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  const long bad = mode.number(1);
  const int guilty = mode.number(2);
  auto op = [&](int i) { return (i % 64 + 5 + 13 * 5 - guilty) % 13; };
  float *data = allocate<float>("data", 64), *out = allocate<float>("out", 128);
  int* ops = filled<int>("ops", 64 * 4, op);
  // A bad index of 0 stands for a null pointer.
  auto pointer = [&](int i) { return op(i) != 5 ? nullptr : i != guilty ? data + i : bad ? data + bad : nullptr; };
  float** pointers = filled<float*>("pointers", 64, pointer);
  answer("guilty", 64, [&](int i) { return i == guilty; });
  answer("ran", 64, [&](int i) { return op(i) == 5; });
  if (mode.is("load_case")) load_case<<<1, 64>>>(ops, pointers, out);
  if (mode.is("store_case")) store_case<<<1, 64>>>(ops, pointers, out);
  if (mode.is("interpret")) interpret<<<1, 64>>>(ops, pointers, out, 4);
  if (mode.is("interpret_store")) interpret_store<<<1, 64>>>(ops, pointers, out, 4);
  if (mode.is("before_switch")) before_switch<<<1, 64>>>(ops, pointers, out);
  if (mode.is("falls_through")) falls_through<<<1, 64>>>(ops, pointers, out);
  if (mode.is("slow_case")) slow_case<<<1, 64>>>(ops, pointers, out);
  if (mode.is("in_callee")) in_callee<<<1, 64>>>(ops, pointers, out);
  if (mode.is("few_cases")) few_cases<<<1, 64>>>(ops, pointers, out);
  return finish();
}

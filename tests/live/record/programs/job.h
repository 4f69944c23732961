// Shared by the jobs. A job's first argument names the function to run, and then the GPU faults.
// -DBY_DLSYM or -DBY_LOOKUP=VERSION chooses how it binds to the driver; without them it is linked.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

// The launch in freed-lineinfo-light: add<<<1, 32>>>(X, OUT), which faults at X.
#define ADD "_Z3addPKfPf"
#define X 0x7f44e6000000ull
#define OUT 0x7f4501e00000ull
#define SHAPE 1, 1, 1, 32, 1, 1, 0
#define WITH(x) ((void*[]){&(CUdeviceptr){x}, &(CUdeviceptr){OUT}})
#define SIZE (32 << 20)

#define TEXT(name) #name
#define EXPANDED(name) TEXT(name)
static inline void* exported(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

#ifdef BY_LOOKUP
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define LOOKUP_FLAGS CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
#else
#define LOOKUP_FLAGS CU_GET_PROC_ADDRESS_DEFAULT
#endif
// As the static runtime does, it first asks the look-up for itself.
static inline void* looked_up(const char* name) {
  CUresult (*look_up)(const char*, void*, int, cuuint64_t, void*), (*found)();
  look_up = exported(BY_LOOKUP < 12000 ? "cuGetProcAddress" : "cuGetProcAddress_v2");
  look_up("cuGetProcAddress", &look_up, BY_LOOKUP, 0, 0);
  look_up(name, &found, BY_LOOKUP, LOOKUP_FLAGS, 0);
  return found;
}
#define BOUND(name, base) ((typeof(&name))looked_up(base))
#define TELL(name) ((typeof(&name))exported(#name))
#elif defined BY_DLSYM
#define BOUND(name, base) ((typeof(&name))exported(EXPANDED(name)))
#define TELL(name) ((typeof(&name))exported(#name))
#else
#define BOUND(name, base) name
#define TELL(name) name
#endif

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "%s:%d failed\n", __FILE__, __LINE__), exit(3)))
#define CU(name, ...) CHECK(BOUND(name, #name)(__VA_ARGS__) == CUDA_SUCCESS)
#define FAILS(name, ...) CHECK(BOUND(name, #name)(__VA_ARGS__) != CUDA_SUCCESS)
#define LAUNCH(stream, x) CU(cuLaunchKernel, add, SHAPE, stream, WITH(x), 0)

// Keeps a function's own frame and name under -O2.
#define MODE __attribute__((noipa)) void

static CUfunction add;
static CUstream stream;

static inline void start(void) {
  CUdeviceptr out;
  CU(cuInit, 0);
  CU(cuStreamCreate, &stream, 0);
  add = TELL(stand_in_function)(ADD, 2);
  TELL(stand_in_place)(OUT);
  CU(cuMemAlloc, &out, 16384);
}

static inline void run_mode(const char* name) {
  void (*mode)(void) = dlsym(RTLD_DEFAULT, name);
  CHECK(mode);
  start();
  TELL(stand_in_place)(X);
  mode();
}

// With a second argument the job stays healthy, and prints what the driver saw.
static inline int finish(int count, char** words) {
  if (count == 2) TELL(stand_in_fault)("add.dump");
  CU(cuCtxSynchronize);
  return printf("%s: checksum %lx\n", words[1], TELL(stand_in_checksum)()) < 0;
}

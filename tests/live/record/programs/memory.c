// Histories of the memory at X, before the launch that faults there.
#include "job.h"

static CUdeviceptr x;
static void* host_x;

MODE device(void) {
  CU(cuMemAlloc, &x, SIZE);  // in device: allocated
  CU(cuMemFree, x);  // in device: freed
}
// 1000 bytes are padded to a pitch of 1024.
MODE pitched(void) {
  size_t pitch;
  CU(cuMemAllocPitch, &x, &pitch, 1000, SIZE / 1024, 4);  // in pitched: allocated
  CU(cuMemFree, x);  // in pitched: freed
}
MODE managed(void) {
  CU(cuMemAllocManaged, &x, SIZE, CU_MEM_ATTACH_GLOBAL);  // in managed: allocated
  CU(cuMemFree, x);  // in managed: freed
}
MODE pinned(void) {
  CU(cuMemAllocHost, &host_x, SIZE);  // in pinned: allocated
  CU(cuMemFreeHost, host_x);  // in pinned: freed
}
MODE pinned_with_flags(void) {
  CU(cuMemHostAlloc, &host_x, SIZE, CU_MEMHOSTALLOC_DEVICEMAP);  // in pinned_with_flags: allocated
  CU(cuMemFreeHost, host_x);  // in pinned_with_flags: freed
}
MODE registered(void) {
  CU(cuMemHostRegister, (void*)X, SIZE, 0);  // in registered: allocated
  CU(cuMemHostUnregister, (void*)X);  // in registered: freed
}
MODE ordered(void) {
  CU(cuMemAllocAsync, &x, SIZE, 0);  // in ordered: allocated
  CU(cuMemFreeAsync, x, 0);  // in ordered: freed
}
MODE pooled(void) {
  CU(cuMemAllocFromPoolAsync, &x, SIZE, (CUmemoryPool)1, stream);  // in pooled: allocated
  CU(cuMemFreeAsync, x, stream);  // in pooled: freed
}
MODE mapped(void) {
  CU(cuMemMap, X, SIZE, 0, 1, 0);  // in mapped: allocated
  CU(cuMemUnmap, X, SIZE);  // in mapped: freed
}
MODE reset(void) {
  CU(cuMemAlloc, &x, SIZE);  // in reset: allocated
  CU(cuDevicePrimaryCtxReset, 0);  // in reset: freed
  start();
}
MODE reused(void) {
  device();
  TELL(stand_in_place)(X);
  CU(cuMemAlloc, &x, SIZE);  // in reused: allocated
  CU(cuMemFree, x);  // in reused: freed
}
MODE failed_free(void) {
  CU(cuMemAlloc, &x, SIZE);  // in failed_free: allocated
  FAILS(cuMemFreeHost, (void*)x);
  CU(cuMemFree, x);  // in failed_free: freed
  FAILS(cuMemFree, x);
}
MODE failed_allocation(void) {
  CU(cuMemAlloc, &x, SIZE);  // in failed_allocation: allocated
  CU(cuMemFree, x);  // in failed_allocation: freed
  TELL(stand_in_place)(X);
  FAILS(cuMemAlloc, &x, 1ul << 40);
}

MODE ends_there(void) {
  TELL(stand_in_place)(X - SIZE);
  CU(cuMemAlloc, &x, SIZE);  // in ends_there: allocated
}
MODE starts_later(void) {
  TELL(stand_in_place)(X + 512);
  CU(cuMemAlloc, &x, SIZE);  // in starts_later: allocated
}
MODE never_allocated(void) {}
// A library that binds past the recorder frees it and launches.
MODE unseen(void) {
  CU(cuMemAlloc, &x, SIZE);
  void* plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND);
  ((void (*)(CUfunction))dlsym(plugin, "free_and_launch_from_plugin"))(add);
  TELL(stand_in_fault)("add.dump");
  CU(cuCtxSynchronize);
}

// The launch in tail-lineinfo-light, which reads just past the 16 MiB of `in`.
MODE overrun(void) {
  CUdeviceptr in = 0x7f0b16800000, out = 0x7f0b11e00000;
  CUfunction tail = TELL(stand_in_function)("_Z4tailPKfPfl", 3);
  TELL(stand_in_place)(in);
  CU(cuMemAlloc, &in, 16 << 20);  // in overrun: allocated
  TELL(stand_in_place)(out);
  CU(cuMemAlloc, &out, 4096);
  CU(cuLaunchKernel, tail, 2, 1, 1, 64, 1, 1, 0, 0, (void*[]){&in, &out, &(long){4194267}}, 0);
  TELL(stand_in_fault)("tail.dump");
  CU(cuCtxSynchronize);
}

int main(int count, char** words) {
  run_mode(words[1]);
  LAUNCH(0, X);  // in main
  return finish(count, words);
}

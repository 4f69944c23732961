// Ways to launch the kernel that faults, and launches that only look like it.
#include "job.h"

#include <sys/mman.h>

MODE plain(void) {
  LAUNCH(0, X);  // in plain
}
MODE on_stream(void) {
  LAUNCH(stream, X);  // in on_stream
}
#define BUFFER \
  (void*[]){CU_LAUNCH_PARAM_BUFFER_POINTER, (CUdeviceptr[]){X, OUT}, CU_LAUNCH_PARAM_BUFFER_SIZE, &(size_t){16}, 0}
MODE buffered(void) {
  CU(cuLaunchKernel, add, SHAPE, 0, 0, BUFFER);  // in buffered
}
MODE extended(void) {
  CU(cuLaunchKernelEx, &(CUlaunchConfig){SHAPE, stream}, add, WITH(X), 0);  // in extended
}
MODE extended_buffered(void) {
  CU(cuLaunchKernelEx, &(CUlaunchConfig){SHAPE, stream}, add, 0, BUFFER);  // in extended_buffered
}
MODE cooperative(void) {
  CU(cuLaunchCooperativeKernel, add, SHAPE, stream, WITH(X));  // in cooperative
}
MODE library_kernel(void) {
  add = (CUfunction)TELL(stand_in_kernel)(ADD, 2);
  LAUNCH(0, X);  // in library_kernel
}

MODE other_pointer(void) { LAUNCH(0, X + 256); }
MODE other_grid(void) { CU(cuLaunchKernel, add, 1, 2, 1, 32, 1, 1, 0, 0, WITH(X), 0); }
MODE other_block(void) { CU(cuLaunchKernel, add, 1, 1, 1, 64, 1, 1, 0, 0, WITH(X), 0); }
MODE other_name(void) { CU(cuLaunchKernel, TELL(stand_in_function)("_Z3subPKfPf", 2), SHAPE, 0, WITH(X), 0); }
MODE among_others(void) {
  other_pointer(), other_grid();
  LAUNCH(0, X);  // in among_others
  other_block(), other_name();
}

MODE twice(void) { plain(), on_stream(); }
MODE context_synced(void) { plain(), CU(cuCtxSynchronize), on_stream(); }
MODE stream_synced(void) { on_stream(), CU(cuStreamSynchronize, stream), plain(); }
MODE null_stream_synced(void) { plain(), CU(cuStreamSynchronize, 0), on_stream(); }
MODE other_stream_synced(void) {
  CUstream other;
  CU(cuStreamCreate, &other, CU_STREAM_NON_BLOCKING);
  on_stream(), CU(cuStreamSynchronize, other), plain();
}
MODE repeated(void) {
  for (int turn = 0; turn < 3; turn++) LAUNCH(0, X);  // in repeated
}

// The two parameters end at a guard page, so a recorder that still expects eight crashes.
MODE reloaded(void) {
  char* pages = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!mprotect(pages + (1 << 16), 1 << 16, PROT_NONE));
  void** parameters = memcpy(pages + (1 << 16) - 16, WITH(X), 16);
  CU(cuModuleUnload, (CUmodule)1);
  CUfunction wide = TELL(stand_in_function)("wide", 8);
  CU(cuLaunchKernel, wide, SHAPE, 0, (void*[]){[0 ... 7] = &(long){1}}, 0);
  CU(cuModuleUnload, (CUmodule)1);
  CHECK(TELL(stand_in_function)(ADD, 2) == wide);
  CU(cuLaunchKernel, wide, SHAPE, 0, parameters, 0);  // in reloaded
}
MODE late(void) {
  for (int turn = 1; turn <= 200000; turn++) LAUNCH(0, X + 4 * turn);
  LAUNCH(0, X);  // in late
}
MODE refused(void) {
  FAILS(cuLaunchKernel, 0, SHAPE, 0, 0, 0);
  FAILS(cuLaunchKernel, add, 0, 1, 1, 32, 1, 1, 0, 0, WITH(X), 0);
}
MODE hang(void) {
  plain();
  TELL(stand_in_hang)();
  CU(cuCtxSynchronize);  // in hang
}

int main(int count, char** words) {
  run_mode(words[1]);
  return finish(count, words);
}

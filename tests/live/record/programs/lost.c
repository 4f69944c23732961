// A kernel fails, and the driver begins its dump and gives up. A second argument names an assert's record.
#include "job.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

void start_dump_thread(void* (*work)(void*));

static _Atomic int has_given_up;
static void* give_up(void* unused) { return has_given_up = 1, unused; }
static void* handle_fault(void* unused) {
  pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
  start_dump_thread(give_up);
  return unused;
}

MODE finished(void) {
  LAUNCH(0, X);
  CU(cuCtxSynchronize);
}
MODE one(void) {
  finished();
  LAUNCH(0, X);  // in one
}
MODE several(void) {
  CUfunction loss = stand_in_function("_Z38nll_loss_forward_reduce_cuda_kernel_2dPKfPf", 2);
  finished();
  CU(cuLaunchKernel, loss, SHAPE, 0, WITH(X), 0);  // in several: loss
  LAUNCH(0, X);  // in several: add
}

int main(int count, char** words) {
  pthread_t thread;
  run_mode(words[1]);
  char* buffer = mmap(0, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (count > 2) CHECK(read(open(words[2], O_RDONLY), buffer + 4096, 4096) > 0);
  pthread_create(&thread, 0, handle_fault, 0);
  pthread_join(thread, 0);
  while (!has_given_up) {}
  return 1;
}

// Launches from other threads, processes, libraries and stacks.
#include "job.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

MODE busy(int turns) {
  TELL(stand_in_place)(0);
  for (int turn = 1; turn <= turns; turn++) {
    CUdeviceptr scratch;
    CU(cuMemAlloc, &scratch, 4096);
    LAUNCH(stream, X + 4 * turn);
    CU(cuMemFree, scratch);
  }
}
MODE guilty(void) {
  LAUNCH(0, X);  // in guilty
  fprintf(stderr, "launched by %d\n", gettid());
}

MODE inner(int depth) {
  // A frame of variable size needs the unwind tables.
  volatile char scratch[depth * 100];
  scratch[0] = 0;
  guilty();  // in inner
  scratch[0]++;
}
MODE nested(void) {
  inner(3);  // in nested
  busy(1);
}
// GCC aligns this stack as it does many of cuBLAS's: the frame's address is then stored in the frame.
MODE aligned(int depth) {
  volatile char tile[64] __attribute__((aligned(64))), scratch[depth * 100];
  tile[0] = scratch[0] = 0;
  guilty();  // in aligned
  tile[0]++;
}
MODE realigned(void) {
  volatile int depth = 3;
  volatile char scratch[depth];
  scratch[0] = 0;
  aligned(depth);  // in realigned
  scratch[0]++;
}
MODE plugin(void) {
  void (*launch)(CUfunction) = dlsym(dlopen("./plugin.so", RTLD_LAZY), "launch_from_plugin");
  launch(add);  // in plugin
  busy(1);
}

static pthread_barrier_t gate;
static void* work(void* is_guilty) {
  pthread_barrier_wait(&gate);
  busy(1000);
  if (is_guilty) guilty();
  busy(1000);
  return 0;
}
static void run_threads(int count) {
  pthread_t threads[count];
  pthread_barrier_init(&gate, 0, count);
  for (int i = 0; i < count; i++) CHECK(!pthread_create(&threads[i], 0, work, i == count / 2 ? &gate : 0));
  for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}
MODE ended_thread(void) { run_threads(1); }
MODE many_threads(void) { run_threads(16); }

MODE coroutine(void) {
  static ucontext_t outside, inside;
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  inside.uc_link = &outside;
  makecontext(&inside, guilty, 0);
  swapcontext(&outside, &inside);
}
static void on_signal(int number) { guilty(); }
MODE handler(void) { signal(SIGUSR1, on_signal), raise(SIGUSR1); }
MODE handler_stack(void) {
  sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
  raise(SIGUSR1);
}
// Most of these signals arrive inside the recorder.
static volatile sig_atomic_t ticks;
static void on_tick(int number) { LAUNCH(stream, X + 4), ticks++; }
MODE interrupted(void) {
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
  while (ticks < 100) LAUNCH(stream, X + 8);
  signal(SIGALRM, SIG_IGN);
  guilty();
}

// In a shared record, the child's sync would rule out the parent's launch, and its own would fit.
MODE child_exits(void) {
  int status;
  guilty();
  if (!fork()) CU(cuCtxSynchronize), busy(100), LAUNCH(0, X), exit(0);
  CHECK(wait(&status) > 0 && status == 0);
}
MODE child_crashes(void) {
  busy(100);
  if (fork()) LAUNCH(0, X), wait(0), exit(0);
  guilty();
}

int main(int count, char** words) {
  run_mode(words[1]);
  return finish(count, words);
}

// The large program: 64 threads call through its units, and then the first of them traps.
// As a pool they all pass through the same 12 units. With an argument, each has two units of its own.
#include "large.h"

#include <pthread.h>
#include <unistd.h>

constexpr int threads = 64;

static bool spread;
static Step steps[100000];
static int step_count;
static pthread_barrier_t all_arrived;

bool add_step(Step step) {
  steps[step_count++] = step;
  return true;
}

void proceed(Job& job, int depth) {
  int calls = spread ? 2 : 12, turn = depth * threads + (spread ? job.number : 0);
  if (depth < calls) return steps[turn * step_count / (calls * threads)](job, depth);
  pthread_barrier_wait(&all_arrived);
  if (job.number == 0) {
    usleep(200000);
    __builtin_verbose_trap("bench", "all threads arrived");
  }
  pause();
}

static void* work(void* number) {
  Job job{static_cast<int>(reinterpret_cast<long>(number))};
  proceed(job, 0);
  return nullptr;
}

int main(int argc, char**) {
  spread = argc > 1;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 16);
  pthread_barrier_init(&all_arrived, nullptr, threads);
  for (long number = 1; number < threads; ++number) {
    pthread_t thread;
    pthread_create(&thread, &attributes, work, reinterpret_cast<void*>(number));
  }
  work(nullptr);
}

// The large program: 64 threads each call through two units of their own, then the first of them traps.
#include "large.h"

#include <pthread.h>
#include <unistd.h>

constexpr int threads = 64, depth_of_calls = 2;

static Step steps[100000];
static int step_count;
static pthread_barrier_t all_arrived;

bool add_step(Step step) {
  steps[step_count++] = step;
  return true;
}

void proceed(Job& job, int depth) {
  if (depth < depth_of_calls) return steps[(depth * threads + job.number) * step_count / (depth_of_calls * threads)](job, depth);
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

int main() {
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

// Workers that wait for a job that never comes.
#include "pool.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_posted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t worker_ready = PTHREAD_COND_INITIALIZER;
static int idle_workers;
static int pending_jobs;

static void* worker(void*) {
  pthread_mutex_lock(&lock);
  ++idle_workers;
  pthread_cond_signal(&worker_ready);
  while (pending_jobs == 0)
    pthread_cond_wait(&job_posted, &lock);
  pthread_mutex_unlock(&lock);
  return nullptr;
}

void start_workers(int count) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 64 << 10);
  for (int i = 0; i < count; ++i) {
    pthread_t thread;
    pthread_create(&thread, &small_stack, worker, nullptr);
  }
  pthread_mutex_lock(&lock);
  while (idle_workers < count)
    pthread_cond_wait(&worker_ready, &lock);
  pthread_mutex_unlock(&lock);
  // The last worker has let go of the lock, but may not have reached the kernel yet.
  usleep(200'000);
}

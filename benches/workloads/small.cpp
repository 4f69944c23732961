// small THREADS GIGABYTES: starts threads that wait, reserves memory that it barely touches, and fails an assert.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>
#include <cuda/std/array>

static pthread_barrier_t all_started;

static void* wait_for_work(void*) {
  pthread_barrier_wait(&all_started);
  pause();
  return nullptr;
}

static int element(const cuda::std::array<int, 3>& shape, int index) {
  assert(index < 3);
  return shape[index];
}

int main(int argc, char** argv) {
  int threads = atoi(argv[1]);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 16);
  pthread_barrier_init(&all_started, nullptr, threads);
  for (int started = 1; started < threads; ++started) {
    pthread_t thread;
    pthread_create(&thread, &attributes, wait_for_work, nullptr);
  }
  pthread_barrier_wait(&all_started);
  usleep(200000); // Lets the others get from the barrier to their wait.
  if (size_t size = atol(argv[2]) * 1000000000) {
    auto* reserved = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    reserved[size - 1] = 1;
  }
  cuda::std::array<int, 3> shape = {4, 5, 6};
  return element(shape, argc);
}

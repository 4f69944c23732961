// Times tiny launches. cost.py describes the arguments and the output.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

// The argument changes, so that no launch repeats the one before.
__global__ void store(int* out, int value) { out[threadIdx.x] = value; }

static void launch_and_wait(int* out, int launches) {
  for (int i = 0; i < launches; i++) store<<<1, 32>>>(out, i);
  cudaDeviceSynchronize();
  if (cudaError_t error = cudaGetLastError()) {
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
  }
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  int launches = atoi(argv[1]);
  int* out = nullptr;
  cudaMalloc(&out, 32 * sizeof(int));
  launch_and_wait(out, launches);
  setlinebuf(stdout);
  printf("ready %d\n", getpid());
  for (int round = 0; argc > 2 ? round < atoi(argv[2]) : getchar() != EOF; round++) {
    // Takes the GPU back from the other process before the clock starts.
    launch_and_wait(out, 1);
    auto start = std::chrono::steady_clock::now();
    launch_and_wait(out, launches);
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("round %g\n", took.count() / launches);
  }
}

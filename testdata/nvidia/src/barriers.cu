// Hangs at barriers, in block 1 of 2. Every loop gives up after about 15 s, and the watchdog thread ends the rest.
#include <cuda/barrier>
#include <cuda/ptx>
#include <thread>
#include "answer.h"
#pragma nv_diag_suppress static_var_with_dynamic_init
namespace ptx = cuda::ptx;

__device__ void wait(uint64_t* barrier, int parity) {
  for (long start = clock64(); !ptx::mbarrier_try_wait_parity(barrier, parity);)
    if (clock64() - start > 30000000000) __trap();
}
template <int ID, int THREADS> __device__ void meet() { asm volatile("bar.sync %0, %1;" ::"n"(ID), "n"(THREADS) : "memory"); }
#define STUCK (blockIdx.x == 1)
#define WARP (threadIdx.x / 32)

// Thread 0 fetches 1024 bytes at a time for warps 1 to 3. In the second turn it announces `announced`.
__global__ void feed(const char* in, int announced, int quitter, int parity) {
  __shared__ alignas(128) char tile[1024];
  __shared__ uint64_t full, empty;
  if (threadIdx.x == 0) ptx::mbarrier_init(&full, 1), ptx::mbarrier_init(&empty, 96);
  ptx::fence_proxy_async();
  __syncthreads();
#pragma unroll 1
  for (int turn = 0; turn < 4; turn++) {
    if (threadIdx.x == 0) {
      if (turn || STUCK && parity == 0) wait(&empty, turn ? (turn - 1) & 1 : parity);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, STUCK && turn == 1 ? announced : 1024);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, 1024, &full);
    } else if (WARP > 0) {
      wait(&full, turn & 1);
      if (STUCK && turn == 1 && WARP == quitter) return;
      ptx::mbarrier_arrive(&empty);
    }
  }
}

// Warp 3 goes to a named barrier first, which the others would reach after the mbarrier.
__global__ void elsewhere() {
  __shared__ uint64_t all;
  if (threadIdx.x == 0) ptx::mbarrier_init(&all, 128);
  __syncthreads();
  if (STUCK && WARP == 3) meet<2, 128>();
  ptx::mbarrier_arrive(&all);
  wait(&all, 0);
  meet<2, 128>();
}

__global__ void miscounted(int* out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x + STUCK);
  __syncthreads();
  barrier.arrive_and_wait();
  out[INDEX] = 1;
}

// Warp 2 leaves out a barrier for three warps. Warp 3 either exits, or waits for the others.
__global__ void named(int* out, bool joins) {
  if (STUCK && WARP == 2) return;
  if (WARP < 3) meet<1, 96>();
  if (joins) __syncthreads();
  out[INDEX] = 1;
}

__global__ void in_registers(int* out, int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id + WARP / 4), "r"(threads + STUCK * 32) : "memory");
  out[INDEX] = 1;
}

__global__ void crossed(int* out) {
  if (STUCK && WARP == 0) {
    meet<1, 128>();
    out[INDEX] = 1;
    meet<2, 128>();
  } else {
    meet<2, 128>();
    out[INDEX] = 2;
    meet<1, 128>();
  }
}

// No hang: warp 0 computes for a long time, and then arrives.
__global__ void busy(float* out) {
  __shared__ uint64_t done;
  if (threadIdx.x == 0) ptx::mbarrier_init(&done, 32);
  __syncthreads();
  float x = threadIdx.x;
  if (WARP == 0) {
    for (int i = 0; i < 2000000000; i++) x = x * x + 0.25f;
    ptx::mbarrier_arrive(&done);
  }
  wait(&done, 0);
  out[INDEX] = x;
}

int main(int, char** argv) {
  Mode mode(argv[1]);
  int* memory = allocate<int>("memory", 4096);
  const char* in = reinterpret_cast<char*>(memory);
  std::thread([] { std::this_thread::sleep_for(std::chrono::seconds(20)), _Exit(1); }).detach();
  if (mode.is("bytes")) feed<<<2, 128>>>(in, mode.number(1), -1, 1);
  if (mode.is("quit")) feed<<<2, 128>>>(in, 1024, 2, 1);
  if (mode.is("phase")) feed<<<2, 128>>>(in, 1024, -1, 0);
  if (mode.is("elsewhere")) elsewhere<<<2, 128>>>();
  if (mode.is("miscounted")) miscounted<<<2, 128>>>(memory);
  if (mode.is("named")) named<<<2, 128>>>(memory, mode.number(1));
  if (mode.is("registers")) in_registers<<<2, 128>>>(memory, 5, 128);
  if (mode.is("crossed")) crossed<<<2, 128>>>(memory);
  if (mode.is("busy")) busy<<<2, 128>>>(reinterpret_cast<float*>(memory));
  return finish();
}

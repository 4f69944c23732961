// What CUDA programs do with a failed call, and with a device pointer. The argument picks one.
#include <driver_types.h>
#include <sys/mman.h>
#include <thrust/system/detail/bad_alloc.h>

#include <cstdlib>
#include <string>

void gpuAssert(cudaError_t code, const char* file, int line) {
  if (code != cudaSuccess) abort();
}

cudaError_t synchronize() { abort(); }

void check() {
  gpuAssert(cudaErrorInvalidValue, __FILE__, __LINE__);  // in check
}

void wait_for_gpu() {
  cudaError_t earlier = cudaErrorNotReady;
  cudaError_t status = synchronize();
}

int main(int, char** words) {
  std::string way = words[1];
  if (way == "check") check();
  if (way == "wait") wait_for_gpu();
  if (way == "allocate") throw thrust::system::detail::bad_alloc("cudaErrorInsufficientDriver");
  // CUDA reserves its addresses so.
  return *static_cast<int*>(mmap(nullptr, 32 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

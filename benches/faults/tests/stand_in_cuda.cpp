// Enough of CUDA's runtime for a case to work out its answer without a GPU. It is preloaded, and launches still fail.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>

namespace {

constexpr size_t page = 2 << 20;

// Each allocation starts a page, and has a hole on either side.
cudaError_t reserve(void** pointer, size_t bytes) {
  void* start = mmap(nullptr, bytes + 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *pointer = reinterpret_cast<void*>((uintptr_t(start) / page + 2) * page);
  return start == MAP_FAILED ? cudaErrorMemoryAllocation : cudaSuccess;
}

CUresult no_allocation() { return CUDA_ERROR_NOT_FOUND; }
CUresult accept() { return CUDA_SUCCESS; }

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return reserve(pointer, bytes); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return reserve(pointer, bytes); }
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t) { return reserve(pointer, bytes); }
cudaError_t cudaFree(void*) { return cudaSuccess; }
cudaError_t cudaFreeHost(void*) { return cudaSuccess; }
cudaError_t cudaFreeAsync(void*, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMemcpy(void*, const void*, size_t, cudaMemcpyKind) { return cudaSuccess; }
cudaError_t cudaMemset(void*, int, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return cudaSuccess; }
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t*, int) { return cudaSuccess; }
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaDeviceGetAttribute(int* reserved_shared_bytes, cudaDeviceAttr, int) {
  *reserved_shared_bytes = 1024;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  *function = reinterpret_cast<void*>(strcmp(name, "cuMemGetAddressRange") ? accept : no_allocation);
  return cudaSuccess;
}

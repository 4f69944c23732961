#include "memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "driver.h"

namespace {

constexpr uint64_t page_bytes = 2 << 20;
constexpr size_t distant_gap = size_t(200) << 30;

size_t whole_pages(size_t bytes) { return (bytes + page_bytes - 1) / page_bytes * page_bytes; }

bool driver_has_allocation_at(uint64_t address) {
  static auto range_of = reinterpret_cast<decltype(&cuMemGetAddressRange)>(driver_function("cuMemGetAddressRange"));
  CUdeviceptr start = 0;
  size_t bytes = 0;
  return range_of(&start, &bytes, address) == CUDA_SUCCESS && address - start < bytes;
}

uint64_t bytes_mapped_by_pool() {
  cudaMemPool_t pool;
  uint64_t bytes = 0;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes));
  return bytes;
}

void free_array(Array& array) {
  switch (array.place) {
    case Place::host_stack: break;
    case Place::host_heap: free(array.allocation); break;
    case Place::pinned: check(cudaFreeHost(array.allocation)); break;
    case Place::pool: check(cudaFreeAsync(array.allocation, nullptr)); break;
    default: check(cudaFree(array.allocation));
  }
  // A pool unmaps its spare memory at a synchronisation.
  check(cudaDeviceSynchronize());
  array.freed = true;
}

}  // namespace

Memory::~Memory() {
  for (Array& array : arrays_)
    if (!array.freed) free_array(array);
}

void* Memory::allocate(size_t bytes, Place place) {
  size_t allocated = bytes;
  if (place == Place::segment_start || place == Place::segment_end) allocated = whole_pages(bytes) + padding_;
  if (place == Place::distant) {
    if (mmap(nullptr, distant_gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
      give_up("cannot reserve address space");
    // Too large for the gaps among earlier mappings.
    allocated = std::max(bytes, size_t(256) << 20);
  }
  void* allocation = nullptr;
  switch (place) {
    case Place::host_stack: allocation = bytes <= stack_bytes ? stack_ : nullptr; break;
    case Place::host_heap: allocation = calloc(bytes, 1); break;
    case Place::pinned: check(cudaMallocHost(&allocation, bytes)); break;
    case Place::pool: check(cudaMallocAsync(&allocation, bytes, nullptr)); break;
    default: check(cudaMalloc(&allocation, allocated));
  }
  if (!allocation) give_up("out of host memory");
  // Most real arrays hold data, and what a load returns can tell its good lanes from its bad ones.
  if (holds_data && place != Place::host_heap && place != Place::host_stack) check(cudaMemset(allocation, 0x3c, allocated));
  uint64_t start = uint64_t(allocation) + (place == Place::segment_end ? allocated - bytes : 0);
  arrays_.push_back({start, start + bytes, place, static_cast<char*>(allocation), allocated, false});
  mapped_pages_.clear();
  return reinterpret_cast<void*>(start);
}

void* Memory::shadow(void* device, size_t bytes) { return (shadows_[device] = std::vector<char>(bytes)).data(); }

void Memory::release(const void* start) {
  for (Array& array : arrays_)
    if (array.start == uint64_t(start)) free_array(array);
  mapped_pages_.clear();
}

void Memory::upload_mirrors() {
  for (auto& [device, bytes] : shadows_) check(cudaMemcpy(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
}

bool Memory::is_mapped(uint64_t address) {
  auto [entry, is_new] = mapped_pages_.try_emplace(address / page_bytes * page_bytes);
  if (is_new) entry->second = page_is_mapped(entry->first);
  return entry->second;
}

// The driver maps whole pages, and a pool maps more than it hands out. No query of one address shows either.
bool Memory::page_is_mapped(uint64_t page) const {
  uint64_t pool_start = UINT64_MAX;
  for (const Array& array : arrays_) {
    uint64_t start = uint64_t(array.allocation);
    if (array.place == Place::pool) pool_start = std::min(pool_start, start);
    if (!array.freed && !array.on_host() && start < page + page_bytes && page < start + array.allocated_bytes)
      return true;
  }
  if (page >= pool_start && page - pool_start < bytes_mapped_by_pool()) return true;
  return driver_has_allocation_at(page);
}

const Array* Memory::array_of(uint64_t pointer) const {
  // Newest first: a pointer to the end of the last array can also be the start of an older one.
  for (auto array = arrays_.rbegin(); array != arrays_.rend(); ++array)
    if (array->start <= pointer && pointer <= array->end) return &*array;
  return nullptr;
}

#include "replay.h"

#include "driver.h"

namespace {

constexpr long shared_granule = 128;

// The system's share comes first in a block's shared memory.
long reserved_shared_bytes() {
  static int bytes = -1;
  if (bytes < 0) check(cudaDeviceGetAttribute(&bytes, cudaDevAttrReservedSharedMemoryPerBlock, 0));
  return bytes;
}

}  // namespace

void Observer::global_access(uint64_t base, uint64_t address, size_t bytes) {
  bool misaligned = address % bytes != 0, unmapped = !memory_.is_mapped(address);
  if (misaligned) answer_.causes.insert("misaligned");
  if (unmapped) explain_unmapped(base, address);
  if (misaligned || unmapped) record(address, bytes);
}

void Observer::copy(const void* base, long byte_offset, size_t row_bytes, size_t rows, size_t pitch) {
  uint64_t start = uint64_t(base) + byte_offset;
  for (size_t row = 0; row < rows; row++)
    for (uint64_t address : {start + row * pitch, start + row * pitch + row_bytes - 1})
      if (!memory_.is_mapped(address)) {
        explain_unmapped(uint64_t(base), address);
        return record(start, (rows - 1) * pitch + row_bytes);
      }
}

void Observer::shared_access(long byte_offset, size_t bytes, size_t array_bytes) {
  long address = reserved_shared_bytes() + byte_offset;
  long end = (reserved_shared_bytes() + array_bytes + shared_granule - 1) / shared_granule * shared_granule;
  if (address >= 0 && address < end) return;
  answer_.in_shared_memory = true;
  answer_.causes.insert(address < 0 ? "before_start" : "past_end");
  record(address, bytes);
}

void Observer::fail_assertion() {
  answer_.causes.insert("assertion");
  answer_.guilty[thread];
}

void Observer::explain_unmapped(uint64_t base, uint64_t address) {
  const Array* array = memory_.array_of(base);
  if (array && !array->freed && !array->on_host()) {
    if (array->start <= address && address < array->end) give_up("a live array is not mapped");
    answer_.causes.insert(int64_t(address - array->start) < 0 ? "before_start" : "past_end");
    return;
  }
  answer_.causes.insert("bad_pointer");
  if (base == 0) answer_.causes.insert("null");
  if (array) answer_.causes.insert(array->freed ? "freed" : "host_pointer");
}

void Observer::record(uint64_t address, size_t bytes) {
  answer_.access_bytes = bytes;
  answer_.guilty[thread].add(address);
}

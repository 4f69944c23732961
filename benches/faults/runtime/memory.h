// A case's arrays, and which addresses the GPU can reach.
#pragma once
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

enum class Place {
  plain,          // cudaMalloc
  pool,           // cudaMallocAsync
  segment_start,  // At one edge of a larger cudaMalloc, as a caching allocator hands it out.
  segment_end,
  distant,  // cudaMalloc, after the process has reserved much address space.
  pinned,
  host_heap,
  host_stack,
};

struct Array {
  uint64_t start, end;
  Place place;
  char* allocation;
  size_t allocated_bytes;
  bool freed;

  bool on_host() const { return place == Place::host_heap || place == Place::host_stack; }
};

// An input whose contents steer the kernel, so the replay needs a copy of it.
template <class T> struct Mirror {
  T *device, *host;
};

class Memory {
 public:
  static constexpr size_t stack_bytes = 256 << 10;

  // Segments grow by `padding`, which moves them away from their neighbours.
  Memory(char* stack, size_t padding) : stack_(stack), padding_(padding) {}
  ~Memory();

  template <class T> T* array(size_t count, Place place = Place::plain) {
    return static_cast<T*>(allocate(count * sizeof(T), place));
  }
  template <class T> Mirror<T> mirror(size_t count) {
    T* device = array<T>(count);
    return {device, static_cast<T*>(shadow(device, count * sizeof(T)))};
  }
  // Whether the arrays made from now on are filled with other bytes than zeros.
  bool holds_data = false;

  void release(const void* start);
  void upload_mirrors();

  bool is_mapped(uint64_t address);
  const Array* array_of(uint64_t pointer) const;
  const std::vector<Array>& arrays() const { return arrays_; }

 private:
  void* allocate(size_t bytes, Place place);
  void* shadow(void* device, size_t bytes);
  bool page_is_mapped(uint64_t page) const;

  char* stack_;
  size_t padding_;
  std::vector<Array> arrays_;
  std::map<void*, std::vector<char>> shadows_;
  std::map<uint64_t, bool> mapped_pages_;
};

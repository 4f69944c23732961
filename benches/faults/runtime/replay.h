// Runs a kernel's host twin for each thread. A twin has the kernel's control flow and index arithmetic, and reports
// each access in place of making it.
#pragma once
#include "answer.h"
#include "memory.h"

class Observer {
 public:
  Observer(Memory& memory, Answer& answer) : memory_(memory), answer_(answer) {}

  template <class T> void access(const T* base, long index, size_t bytes) {
    global_access(uint64_t(base), uint64_t(base) + uint64_t(index) * sizeof(T), bytes);
  }
  // A copy of `rows` rows, `pitch` bytes apart. It is recorded as one access, from its first byte to its last.
  void copy(const void* base, long byte_offset, size_t row_bytes, size_t rows = 1, size_t pitch = 0);
  // An access to the kernel's only shared array.
  void shared_access(long byte_offset, size_t bytes, size_t array_bytes);
  void fail_assertion();

  ThreadId thread;

 private:
  void global_access(uint64_t base, uint64_t address, size_t bytes);
  void explain_unmapped(uint64_t base, uint64_t address);
  void record(uint64_t address, size_t bytes);

  Memory& memory_;
  Answer& answer_;
};

template <class Signed, class Unsigned> struct Thread {
  using i32 = Signed;
  using u32 = Unsigned;
  struct Index {
    u32 x, y, z;
  };
  struct {
    Index thread, block, block_size, grid_size;
  } position;
  Observer& observer;
};

template <class Signed, class Unsigned, class Twin> void replay_grid(Memory& memory, Answer& answer, Twin twin) {
  using Self = Thread<Signed, Unsigned>;
  auto index = [](unsigned number, dim3 size) {
    return typename Self::Index{number % size.x, number / size.x % size.y, number / size.x / size.y};
  };
  Observer observer(memory, answer);
  dim3 grid = answer.grid, block = answer.block;
  for (unsigned b = 0; b < grid.x * grid.y * grid.z; b++)
    for (unsigned t = 0; t < block.x * block.y * block.z; t++) {
      observer.thread = {b, t};
      twin(Self{{index(t, block), index(b, grid), {block.x, block.y, block.z}, {grid.x, grid.y, grid.z}}, observer});
    }
}

// Fills in the guilty threads and the causes. False means that no thread would fault.
template <class Twin> bool replay(Memory& memory, Answer& answer, Twin twin) {
  Answer without_wrapping = answer;
  replay_grid<int, unsigned>(memory, answer, twin);
  replay_grid<long, long>(memory, without_wrapping, twin);
  for (const auto& [thread, addresses] : answer.guilty)
    if (!(without_wrapping.guilty[thread] == addresses)) {
      answer.causes.insert("index_overflow");
      answer.less_specific.insert("before_start");
    }
  return !answer.guilty.empty();
}

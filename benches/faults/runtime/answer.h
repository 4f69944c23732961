// What is true of a case. The scorer reads it as JSON.
#pragma once
#include <vector_types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "memory.h"

// A thread's bad addresses, as runs with a constant step.
class Addresses {
 public:
  struct Run {
    uint64_t first;
    int64_t step;
    uint64_t count;
    bool operator==(const Run& other) const {
      return first == other.first && step == other.step && count == other.count;
    }
  };
  void add(uint64_t address);
  const std::vector<Run>& runs() const { return runs_; }
  bool operator==(const Addresses& other) const { return runs_ == other.runs_; }

 private:
  std::vector<Run> runs_;
};

// The block's number in the grid and the thread's in the block, both counted with x fastest.
using ThreadId = std::pair<unsigned, unsigned>;

struct Answer {
  dim3 grid, block;
  std::map<ThreadId, Addresses> guilty;
  std::set<std::string> causes;
  // Causes that are true, but only follow from another one.
  std::set<std::string> less_specific;
  std::optional<long> figure;
  uint64_t access_bytes = 0;
  bool in_shared_memory = false;
  int line = 0;

  void blame(unsigned block_number, unsigned first_thread, unsigned count);
  void write(const char* path, const std::vector<Array>& arrays) const;
};

// What a generated case needs on the host: memory, the answer, and the steps around its launch.
#pragma once
#include <algorithm>
#include <initializer_list>

#include "answer.h"
#include "driver.h"
#include "memory.h"
#include "replay.h"

struct Trial {
  Memory memory;
  Answer answer;
  // The driver chooses the addresses, and can put a neighbour where the bug was to fault. The case is then set up
  // again.
  size_t attempt;
  const char* answer_path;

  template <class T> T by_attempt(std::initializer_list<T> choices) const {
    return choices.begin()[std::min(attempt, choices.size() - 1)];
  }
  // Loading at the launch could map a page that the answer took to be unmapped.
  template <class Kernel> void load(Kernel kernel) {
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)));
  }
  void write_answer();
  [[noreturn]] void await_fault();
  [[noreturn]] void dump_hang();
};

// A case returns only if its bug would raise no fault.
using Case = void (*)(Trial&);
int run_named_case(int argc, char** argv, const std::map<std::string, Case>& cases);

// Stands in for random input data.
inline uint64_t scramble(uint64_t seed, uint64_t index) {
  uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

// Describes a dense tensor, innermost dimension first.
CUtensorMap tensor_map(void* base, CUtensorMapDataType type, size_t element_bytes, std::vector<cuuint64_t> sizes,
                       std::vector<cuuint32_t> box, CUtensorMapSwizzle swizzle);

// Host helpers for programs whose mode is a list of words, such as `lookup,4096,padded,-1,7`.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>
#include <cuda_runtime.h>

struct Mode {
  std::vector<std::string> words{""};
  explicit Mode(const char* text) {
    for (; *text; text++) *text == ',' ? words.push_back("") : words.back().push_back(*text);
  }
  bool is(const char* name) const { return words[0] == name; }
  long number(size_t at) const { return at < words.size() ? atol(words[at].c_str()) : 0; }
};

template <class T> T* allocate(const char* name, size_t count) {
  T* memory;
  if (cudaMalloc(&memory, count * sizeof(T)) != cudaSuccess) exit(puts("out of memory"));
  if (count * sizeof(T) <= 8 << 20) cudaMemset(memory, 0, count * sizeof(T));
  printf("%s = %p, %zu bytes\n", name, (void*)memory, count * sizeof(T));
  return memory;
}

template <class T, class F> T* filled(const char* name, size_t count, F element) {
  std::vector<T> host;
  for (size_t i = 0; i < count; i++) host.push_back(element(i));
  T* memory = allocate<T>(name, count);
  cudaMemcpy(memory, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

// Prints the threads, counted through the whole grid, of which something is true.
template <class F> void answer(const char* label, int threads, F holds) {
  printf("%s:", label);
  for (int i = 0; i < threads; i++) if (holds(i)) printf(" %d", i);
  puts("");
  fflush(stdout);
}

inline unsigned long scramble(unsigned long x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 29;
}

inline int finish() { return puts(cudaGetErrorString(cudaDeviceSynchronize())) < 0; }

#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)

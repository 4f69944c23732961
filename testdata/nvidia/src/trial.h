// Host helpers. Each mode prints its right answer before it launches.
#pragma once
#include <cassert>
#include <cstdio>
#include <cstring>
#include <vector>
#include <cuda_runtime.h>

template <class T> T* device(const char* name, const std::vector<T>& host) {
  T* copy;
  cudaMalloc(&copy, host.size() * sizeof(T));
  cudaMemcpy(copy, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  printf("%s = %p\n", name, (void*)copy);
  fflush(stdout);
  return copy;
}
template <class T> T* device(const char* name, size_t count) { return device(name, std::vector<T>(count)); }
template <class T> std::vector<T> with(size_t count, size_t at, T odd) {
  std::vector<T> all(count);
  for (size_t i = 0; i < count; i++) all[i] = T(i % 32);
  all[at] = odd;
  return all;
}
#define MODE(name) if (!strcmp(argv[1], name))
#define ANSWER(...) (printf("answer: " __VA_ARGS__), puts(""), fflush(stdout))
inline int finish() { return puts(cudaGetErrorString(cudaDeviceSynchronize())) < 0; }

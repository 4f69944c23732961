// What the samples of types share. A comment `expect EXPR => TEXT` gives the one-line text of
// `cudacore print CORE EXPR`, in which `0x…` stands for any address but null.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>

// Memory at 0x10000000, so that addresses can be expected exactly. It ends at 0x10002000.
inline void* const arena =
    mmap((void*)0x10000000, 0x2000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

template <class Pointer>
Pointer at(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);
}

template <class T>
T* place(std::uintptr_t address, std::initializer_list<T> values) {
  T* next = at<T*>(address);
  for (const T& value : values)
    new (next++) T(value);
  return at<T*>(address);
}

// Makes the optimiser leave these variables in memory.
template <class... T>
__attribute__((noinline)) void keep(const T&... variables) {
  const volatile void* addresses[] = {__builtin_addressof(variables)...};
  asm volatile("" : : "r"(addresses) : "memory");
}

#define STOP() asm volatile("ud2" : : : "memory")

// One crash, two files: the driver writes a GPU dump and aborts, which leaves a host core.
#include "common.h"
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <sys/mman.h>

using matrix = cuda::std::mdspan<float, cuda::std::dextents<int, 2>>;

__global__ void update(float* table, cuda::std::span<const long> rows, matrix out) {
  float* weight = table + rows[threadIdx.x];
  *weight += out(1, threadIdx.x);
}

// Keeps the core small: leaves out the heap and every large mapping that is not a thread's 8 MiB stack.
void trim_core() {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps);) {
    unsigned long start, end;
    sscanf(line, "%lx-%lx", &start, &end);
    bool stack = strstr(line, "[stack]") || end - start == 8 << 20;
    bool large = end - start > 256 << 10 && strstr(line, " rw");
    if (strstr(line, "[heap]") || (large && !stack)) madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTDUMP);
  }
  fclose(maps);
}

[[gnu::noinline]] void step(float* table, cuda::std::span<const long> rows, matrix out) {
  update<<<1, 4>>>(table, rows, out);
  cudaDeviceSynchronize();
}

int main() {
  float weights[] = {0.5f, 1.5f, 2.5f, 3.5f};
  long ids[] = {3, 1, 1L << 36, 0};
  float cells[] = {10, 11, 12, 13, 20, 21, 22, 23};
  cuda::std::span<float> table{upload("table", weights, 4), 4};
  cuda::std::span<const long> rows{upload("rows", ids, 4), 4};
  matrix out{upload("out", cells, 8), 2, 4};
  trim_core();
  step(table.data(), rows, out);
}

// Bad bulk (TMA) copies. Run as: bulk MODE
#include "common.h"
#include <cuda/ptx>
namespace ptx = cuda::ptx;

struct alignas(64) Descriptor { int words[32]; };

__global__ void fetch(const __grid_constant__ Descriptor descriptor, const char* from, int skew, int arrivals) {
  __shared__ alignas(128) char tile[1024];
  __shared__ uint64_t full;
  const int corner[2] = {};
  if (threadIdx.x == 37) {
    ptx::mbarrier_init(&full, 1);
    ptx::fence_proxy_async();
    if (arrivals) ptx::mbarrier_arrive(&full, arrivals);
    else if (from) ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + skew, from, 256, &full);
    else ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &descriptor, corner, &full);
  }
  linger();
}

int main(int, char** argv) {
  auto is = [&](const char* mode) { return !strcmp(argv[1], mode); };
  char place[32], *in = zeros<char>("in");
  cudaDeviceGetPCIBusId(place, sizeof place, 0);
  printf("GPU 0 is at %s\n", place);
  fflush(stdout);
  if (is("descriptor")) fetch<<<1, 64>>>({}, nullptr, 0, 0);
  if (is("unmapped")) fetch<<<1, 64>>>({}, in + (1l << 38), 0, 0);
  if (is("misaligned")) fetch<<<1, 64>>>({}, in + 4, 0, 0);
  if (is("beyond")) fetch<<<1, 64>>>({}, in, 1 << 16, 0);
  if (is("arrivals")) fetch<<<1, 64>>>({}, in, 0, 5);
  return finish();
}

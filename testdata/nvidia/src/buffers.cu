// What `print` is asked about: buffers of small floats, a large parameter, and views and iterators in a kernel.
// Thread 2 of block 1 faults.
#include "common.h"
#include <cuda/mdspan>
#include <cuda/std/bitset>
#include <cuda/std/chrono>
#include <cuda/std/string_view>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <thrust/complex.h>
#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/zip_iterator.h>

namespace cs = cuda::std;

struct Plan {
  int sizes[300];
  double rate;
};

__global__ void blend(const __half* halves, const __nv_bfloat16* brains, const __nv_fp8_e4m3* eights, const long* rows,
                      float* out, const __grid_constant__ Plan plan) {
  __shared__ int tile[6];
  int slot = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = threadIdx.x; i < 6; i += blockDim.x) tile[i] = 100 * blockIdx.x + i;
  __syncthreads();
  cuda::shared_memory_mdspan<int, cs::extents<int, 2, 3>> staged{tile};
  thrust::complex<float> phase{0.5f * slot, -1.0f};
  auto counting = thrust::make_counting_iterator(slot);
  auto picked = thrust::make_permutation_iterator(thrust::device_pointer_cast(halves), rows);
  auto zipped = thrust::make_zip_iterator(counting, rows);
  cs::bitset<40> mask{(1ull << 33) | slot};
  cs::chrono::microseconds budget{slot * 10};
  cs::string_view name{"blend kernel", 5};
  float value = __half2float(halves[rows[slot]]);
  linger();
  out[slot] = value + __bfloat162float(brains[slot]) + float(eights[slot]) + plan.sizes[slot * 40] + plan.rate +
      staged(1, slot % 3) + phase.real() + *counting + __half2float(*picked.base() ? halves[0] : halves[1]) +
      cs::get<0>(*zipped) + mask.count() + budget.count() + name[slot % 5];
}

int main() {
  __half halves[8];
  __nv_bfloat16 brains[8];
  __nv_fp8_e4m3 eights[8];
  for (int i = 0; i < 8; i++) {
    halves[i] = __float2half(0.25f * i);
    brains[i] = __float2bfloat16(-1.5f * i);
    eights[i] = __nv_fp8_e4m3(0.5f * i);
  }
  long rows[8] = {7, 6, 5, 4, 3, 2, 1L << 36, 0};
  Plan plan{{}, 0.125};
  for (int i = 0; i < 300; i++) plan.sizes[i] = 1000 + i;
  blend<<<2, 4>>>(upload("halves", halves, 8), upload("brains", brains, 8), upload("eights", eights, 8),
                  upload("rows", rows, 8), zeros<float>("out"), plan);
  return finish();
}

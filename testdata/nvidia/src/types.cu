// libcu++ and CUDA types in every address space of a -G kernel. Thread 3 of block 1 faults two calls deep.
#include "common.h"
#include <cuda/annotated_ptr>
#include <cuda/std/array>
#include <cuda/std/atomic>
#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/variant>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cs = cuda::std;
using weights_ptr = cuda::annotated_ptr<const float, cuda::access_property::streaming>;
using matrix = cs::mdspan<float, cs::dextents<int, 2>>;

namespace model {
enum class Mode { train, infer };
struct Config { int layers; float rate; Mode mode; bool tied; };
__device__ Config config = {12, 0.125f, Mode::infer, true};
}

__constant__ float coefficients[4] = {1.5f, 2.5f, 3.5f, 4.5f};
__constant__ int version = 7;
__device__ int launches = 41;
__managed__ int shared_with_host = 99;

__device__ __noinline__ float fetch(const float* base, long index, const int* history, const float* tile) {
  float value = base[index];
  return value + history[1] + tile[1] + index + *base;
}

__device__ __noinline__ float weigh(weights_ptr weights, cs::span<const long> rows, int slot, const float* tile) {
  int history[3] = {slot, slot * 10, slot * 100};
  double scale = slot + 0.5;
  float weight = fetch(weights.get(), rows[slot], history, tile);
  return weight * scale + slot + *tile;
}

__global__ void showcase(weights_ptr weights, cs::span<const long> rows, matrix out, cs::optional<int> retries,
                         cs::tuple<int, float, char> mixed, cs::complex<float> phase, cs::array<int, 3> shape,
                         __half bias, float4 color, dim3 extent) {
  __shared__ float tile[4];
  __shared__ int leader;
  extern __shared__ int spill[];
  int slot = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = slot * 0.25f;
  spill[threadIdx.x] = slot + 1000;
  if (threadIdx.x == 0) leader = slot;
  __syncthreads();
  int squares[4] = {0, 1, 4, slot * slot};
  cs::span<float, 4> tile_view{tile};
  cs::span<int> squares_view{squares};
  cs::mdspan<float, cs::extents<int, 2, 2>, cs::layout_left> tile_matrix{tile};
  cuda::annotated_ptr<float, cuda::access_property::shared> tile_ptr{tile};
  cs::optional<float> nothing;
  cs::pair<int, double> entry{slot, 2.5};
  cs::variant<int, float> either{1.25f};
  cs::complex<double> wide{1.0, -2.0};
  cs::atomic<int> counter{5};
  __nv_bfloat16 coarse = __float2bfloat16(3.0f);
  __half2 both = __floats2half2_rn(1.0f, -2.0f);
  float weight = weigh(weights, rows, slot, tile);
  out(blockIdx.x, threadIdx.x) = weight + *retries + cs::get<1>(mixed) + phase.real() + shape[2] + __half2float(bias) +
      color.w + extent.y + coefficients[threadIdx.x] + version + launches + shared_with_host + model::config.rate +
      leader + spill[0] + tile_view[0] + squares_view[3] + tile_matrix(1, 1) + *tile_ptr + nothing.has_value() +
      entry.second + either.index() + wide.imag() + counter.load() + __bfloat162float(coarse) + __low2float(both) + slot;
}

int main() {
  float weights[] = {0.5f, 1.5f, 2.5f, 3.5f};
  long rows[] = {0, 1, 2, 3, 3, 2, 1, 1L << 36};
  float cells[] = {10, 11, 12, 13, 20, 21, 22, 23};
  showcase<<<2, 4, 16>>>(weights_ptr{upload("weights", weights, 4)}, {upload("rows", rows, 8), 8},
                         matrix{upload("out", cells, 8), 2, 4}, 3, {1, 2.5f, 'x'}, {3.0f, -4.0f}, {7, 8, 9},
                         __float2half(1.5f), {0.25f, 0.5f, 0.75f, 1.0f}, dim3(5, 6, 7));
  return finish();
}

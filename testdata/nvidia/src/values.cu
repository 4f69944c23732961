#include "trial.h"
#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/utility>
#include <cuda_fp16.h>
namespace cs = cuda::std;
enum class Mode : char { fast = 1, exact = 7 };
struct Options { bool on; Mode mode; short bias; double gain; };

template <class T> __device__ T nested(cs::span<const T> in, long long at, int depth, Options options, const int& seen) {
  double half_gain = options.gain / 2 + depth;
  unsigned char small = 200 + depth;
  T result = depth ? nested(in, at, depth - 1, options, seen) : in.data()[at];
  return result + half_gain + small + seen + at + in.size();
}

__global__ void inspect(char tag, cs::span<const float> in, short shift, cs::mdspan<int, cs::dextents<int, 2>> grid, Options options, cs::array<long long, 3> at, bool flag) {
  __shared__ double cache[4];
  int id = threadIdx.y * blockDim.x + threadIdx.x;
  if (id < 4) cache[id] = id + 0.5;
  __syncthreads();
  long long wide = -5000000000LL * id;
  bool odd = id % 2;
  short negative = -id;
  float2 point = {id * 1.f, -2.f};
  cs::pair<int, double> pair = {id, 0.25};
  cs::optional<int> maybe = id;
  __half coarse = id;
  auto add = [&](int more) { return nested(in, at[id == 13], 2, options, id) + more; };
  float sum = 0;
  for (int turn = 0; turn < 5; turn++) {
    int square = turn * turn;
    if (turn == 3) sum += add(square);
  }
  grid(0, 0) = sum + wide + odd + negative + point.x + pair.first + *maybe + float(coarse) + cache[1] + tag + shift + flag;
}

int main(int, char** argv) {
  ANSWER("line 15, thread (5,1), in + 2^32");
  inspect<<<1, dim3(8, 4)>>>('q', {device("in", with(4, 3, 9.5f)), 4}, -3, cs::mdspan<int, cs::dextents<int, 2>>(device("grid", with(6, 5, 55)), 2, 3), {true, Mode::exact, -9, 3.0}, {0, 1 << 30, 2}, true);
  return finish();
}

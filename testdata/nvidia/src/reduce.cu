// A user's functor faults deep inside CUB's reduction, reached through a Thrust iterator.
#include "common.h"
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/transform_iterator.h>

struct Lookup {
  const float* table;
  __host__ __device__ float operator()(long index) const {
    return table[index];
  }
};

int main() {
  static long indices[200];
  for (int i = 0; i < 200; i++) indices[i] = i;
  indices[77] = 1L << 36;
  auto values = thrust::make_transform_iterator(upload("indices", indices, 200), Lookup{zeros<float>("table")});
  size_t scratch_size = 4096;
  cub::DeviceReduce::Sum(zeros<float>("scratch"), scratch_size, values, zeros<float>("sum"), 200);
  return finish();
}

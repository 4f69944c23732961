// Calls the Thrust or CUB algorithm that its argument names. `Lookup` is that of testdata/nvidia/src/reduce.cu.
#include <cstring>
#include <cub/device/device_reduce.cuh>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

struct Lookup {
  const float* table;
  __host__ __device__ float operator()(long index) const { return table[index]; }
};

int main(int, char** argv) {
  auto is = [&](const char* name) { return !strcmp(argv[1], name); };
  auto looked_up = thrust::make_transform_iterator((long*)0x1000, Lookup{});
  thrust::device_ptr<float> floats((float*)0x3000);
  thrust::device_ptr<double> doubles((double*)0x4000);
  size_t size = 1 << 20;
  if (is("lookup")) thrust::reduce(thrust::device, looked_up, looked_up + 200);  // the same call
  if (is("doubles")) thrust::reduce(doubles, doubles + 200);
  if (is("transform")) thrust::transform(thrust::device, looked_up, looked_up + 200, floats, cuda::std::negate<>{});
  if (is("nosync")) thrust::reduce(thrust::cuda::par_nosync, looked_up, looked_up + 200);
  if (is("cub")) cub::DeviceReduce::Sum((void*)0x5000, size, looked_up, floats.get(), 200);
}

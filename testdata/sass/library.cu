// Library code, for the instruction mix of real programs. It is never run.
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/complex.h>

void scan(void* scratch, size_t& size, const double* in, double* out, long long count) {
  cub::DeviceScan::InclusiveSum(scratch, size, in, out, count);
}

__global__ void sort(long long* keys) {
  using Sort = cub::BlockRadixSort<long long, 128, 4>;
  __shared__ Sort::TempStorage scratch;
  Sort(scratch).Sort(reinterpret_cast<long long(&)[4]>(keys[threadIdx.x * 4]));
}

__global__ void powers(thrust::complex<double>* z) { z[threadIdx.x] = thrust::pow(z[threadIdx.x], z[0]); }

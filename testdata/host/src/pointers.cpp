// Annotated pointers, access properties, raw handles and Thrust.
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/universal_vector.h>

#include <cuda/annotated_ptr>

#include "sample.h"

// As HIP declares them.
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;

using property = cuda::access_property;
using streamed = cuda::annotated_ptr<int, property::streaming>;

namespace mine {
template <class T, class P>
struct annotated_ptr {
  T* __repr;
};
}  // namespace mine

int main() {
  int* ints = place(0x10000000, {3, 1, 4});
  double* doubles = place(0x10000100, {0.5});

  // expect streaming => cuda::annotated_ptr<int, cuda::access_property::streaming> -> 0x10000000
  // expect streaming[2] => 4
  // expect *streaming => 3
  streamed streaming{ints};
  // expect persisting => cuda::annotated_ptr<const double, cuda::access_property::persisting> -> 0x10000100
  cuda::annotated_ptr<const double, property::persisting> persisting{doubles};
  // expect normal => cuda::annotated_ptr<int, cuda::access_property::normal> -> 0x10000004
  const cuda::annotated_ptr<int, property::normal> normal{ints + 1};
  // expect global => cuda::annotated_ptr<unsigned long, cuda::access_property::global> -> 0x7f0000001000
  cuda::annotated_ptr<unsigned long, property::global> global{at<unsigned long*>(0x7f0000001000)};
  // expect shared => cuda::annotated_ptr<float, cuda::access_property::shared> -> nullptr
  cuda::annotated_ptr<float, property::shared> shared{};
  // expect dynamic => cuda::annotated_ptr<int, cuda::access_property> -> 0x10000008
  cuda::annotated_ptr<int, property> dynamic{ints + 2, property::persisting{}};
  // expect reference => cuda::annotated_ptr<int, cuda::access_property::streaming> -> 0x10000000
  const streamed& reference = streaming;
  // expect *wild => cuda::annotated_ptr<int, cuda::access_property::streaming>
  streamed* wild = at<streamed*>(0x10002000);
  // expect lookalike => {__repr = 0x10000000}
  mine::annotated_ptr<int, property::streaming> lookalike{ints};

  // expect anywhere => cuda::access_property global
  property anywhere{};
  // expect once => cuda::access_property streaming
  constexpr property once{property::streaming{}};
  // expect demoted => cuda::access_property normal
  constexpr property demoted{property::normal{}};
#if CCCL_VERSION >= 3002000
  // Earlier releases round every fraction below 1 down to a sixteenth.
  // expect mixed => cuda::access_property persisting, fraction=0.5, rest=streaming
#endif
  constexpr property mixed{property::persisting{}, 0.5f, property::streaming{}};
  // expect ranged => cuda::access_property persisting, range, rest=global
  property ranged{ints, 4096, 8192, property::persisting{}};

  // expect stream => (cudaStream_t) 0x5150
  cudaStream_t stream = at<cudaStream_t>(0x5150);
  // expect streams => {[0] = 0x0, [1] = 0x1 <legacy>, [2] = 0x2 <per-thread>}
  cudaStream_t streams[] = {nullptr, cudaStreamLegacy, cudaStreamPerThread};
  // expect event => (cudaEvent_t) 0xe0e0
  cudaEvent_t event = at<cudaEvent_t>(0xe0e0);
  // expect hip_stream => (hipStream_t) 0x2 <per-thread>
  hipStream_t hip_stream = at<hipStream_t>(2);
  // expect hip_event => (hipEvent_t) 0xe1e1
  hipEvent_t hip_event = at<hipEvent_t>(0xe1e1);
  // expect status => cudaErrorIllegalAddress
  cudaError_t status = cudaErrorIllegalAddress;
  // expect driver_status => CUDA_ERROR_INVALID_VALUE
  CUresult driver_status = CUDA_ERROR_INVALID_VALUE;

  // expect device_pointer => thrust::device_ptr<int> -> 0x10000004
  // expect device_pointer[1] => 4
  thrust::device_ptr<int> device_pointer{ints + 1};
  // expect no_pointer => thrust::device_ptr<float const> -> nullptr
  thrust::device_ptr<const float> no_pointer{};
  // expect on_host => thrust::host_vector<int> of length 2, capacity 3 = {[0] = 3, [1] = 1}
  thrust::host_vector<int> on_host(ints, ints + 3);
  on_host.pop_back();
  // expect on_device => thrust::device_vector<float> of length 2, capacity 2 = {[0] = 1.5, [1] = 1.5}
  // expect on_device[1] => 1.5
  thrust::device_vector<float> on_device(2, 1.5f);
  // expect unused => thrust::device_vector<float> of length 0, capacity 0
  thrust::device_vector<float> unused;
  // expect everywhere => thrust::detail::vector_base<int> of length 1, capacity 1 = {[0] = 7}
  thrust::universal_vector<int> everywhere(1, 7);

  keep(streaming, persisting, normal, global, shared, dynamic, reference, wild, lookalike, anywhere, once, demoted,
       mixed, ranged, stream, streams, event, hip_stream, hip_event, status, device_pointer, no_pointer, on_host,
       on_device, unused, driver_status, everywhere);
  STOP();
}

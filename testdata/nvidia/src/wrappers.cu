// The libcu++ types whose device debug info differs most from the host's.
// A comment `expect EXPR => TEXT` gives the one-line text of `cudacore print DUMP EXPR`.
#include "common.h"
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/std/complex>
#include <cuda/std/expected>
#include <cuda/std/inplace_vector>
#include <cuda/std/mdspan>
#include <cuda/std/tuple>
#include <cuda_fp8.h>
#include <thrust/device_ptr.h>

namespace cs = cuda::std;
using plane = cs::dextents<int, 2>;

struct blank {};
struct failure { int code; };
struct tracked {
  __device__ tracked(int id) : id(id) {}
  __device__ ~tracked() { id = -1; }
  int id;
};

template <class... T> __device__ __noinline__ void keep(T&...) { linger(); }

__global__ void hold(int* cell, int count) {
  int data[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  // expect sparse => cuda::std::tuple<blank, int, blank> = {[0] = {<No data fields>}, [1] = 23, [2] = {<No data fields>}}
  cs::tuple<blank, int, blank> sparse{blank{}, count, blank{}};
  // expect hollow => cuda::std::tuple<blank> = {[0] = {<No data fields>}}
  cs::tuple<blank> hollow;
  // expect tied => cuda::std::tuple<int&, float> = {[0] = 2, [1] = 2.5}
  cs::tuple<int&, float> tied{data[1], 2.5f};
  // expect refused => cuda::std::expected<int, failure> = {error = {code = 7}}
  cs::expected<int, failure> refused{cs::unexpect, failure{7}};
  // expect numbers => cuda::std::inplace_vector<int, 4> of length 2, capacity 4 = {[0] = 23, [1] = 6}
  cs::inplace_vector<int, 4> numbers{count, 6};
  // expect objects => cuda::std::inplace_vector<tracked, 3> of length 1, capacity 3 = {[0] = {id = 4}}
  cs::inplace_vector<tracked, 3> objects;
  objects.emplace_back(4);
  // expect narrow => cuda::atomic<short, cuda::thread_scope_block> = {value = -3}
  cuda::atomic<short, cuda::thread_scope_block> narrow{-3};
  // expect ready => cuda::std::atomic<bool> = {value = true}
  cs::atomic<bool> ready{true};
  // expect watched => cuda::atomic_ref<int, cuda::thread_scope_device> ptr=0x… = {value = 88}
  cuda::atomic_ref<int, cuda::thread_scope_device> watched{*cell};
  // expect strided => cuda::std::mdspan<int, cuda::std::extents<int, dynamic_extent, dynamic_extent>, cuda::std::layout_stride> rank=2, extents=[2, 2], data=0x… = {[0,0] = 1, [0,1] = 3, [1,0] = 7, [1,1] = 9}
  cs::mdspan<int, plane, cs::layout_stride> strided{data, cs::layout_stride::mapping<plane>{plane{2, 2}, cs::array<int, 2>{6, 2}}};
  // expect scalar => cuda::std::mdspan<int, cuda::std::extents<int>> rank=0, extents=[], data=0x… = {[] = 1}
  cs::mdspan<int, cs::extents<int>> scalar{data};
  // expect once => cuda::access_property streaming
  cuda::access_property once{cuda::access_property::streaming{}};
  // expect *pointer => 88
  thrust::device_ptr<int> pointer{cell};
  // expect e4m3 => 1.125
  __nv_fp8_e4m3 e4m3{1.125f};
  // expect phase => cuda::std::complex<__half> = {real = 1, imag = -2}
  cs::complex<__half> phase{__half{1.0f}, __half{-2.0f}};
  keep(sparse, hollow, tied, refused, numbers, objects, narrow, ready, watched, strided, scalar, once, pointer, e4m3, phase);
  __trap();
}

int main() {
  int cell = 88;
  hold<<<1, 1>>>(upload("cell", &cell, 1), 23);
  return finish();
}

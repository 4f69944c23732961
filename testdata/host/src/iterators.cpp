// Thrust's iterators and complex numbers, and the string views, bitsets and times of libcu++.
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#define CCCL_IGNORE_DEPRECATED_API

#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include <bitset>
#include <chrono>
#include <vector>
#include <cuda/std/bitset>
#include <cuda/std/chrono>
#include <cuda/std/span>
#include <cuda/std/tuple>
#if CCCL_VERSION >= 3002000
#include <thrust/iterator/strided_iterator.h>
#include <cuda/iterator>
#include <cuda/std/string_view>
#endif

#include "sample.h"

namespace cs = cuda::std;

struct scale {
  int by;
  int operator()(int x) const { return x * by; }
};
struct cell { int id; float heat; };

template <class Bits>
__attribute__((noinline)) void set_bits(Bits& bits, std::initializer_list<int> positions) {
  for (int position : positions) bits.set(position);
}

int main() {
  int* ints = place(0x10000000, {10, 20, 30, 40});
  long* order = place<long>(0x10000100, {3, 0, 2});
  cell* cells = place<cell>(0x10000200, {{1, 0.5f}, {2, 0.25f}});
  thrust::device_ptr<int> base{ints};

  // expect phase => thrust::complex<double> = {real = 1.5, imag = -2.25}
  // expect phase.real * 2 => 3
  thrust::complex<double> phase{1.5, -2.25};
  // expect narrow => thrust::complex<float> = {real = 0.5, imag = 4}
  thrust::complex<float> narrow{0.5f, 4};

  thrust::device_vector<int> numbers(ints, ints + 4);
  // expect second => thrust::detail::normal_iterator<thrust::device_ptr<int>> -> 0x…
  // expect *second => 20
  // expect second[-1] => 10
  // expect *(second + 2) => 40
  auto second = numbers.begin() + 1;
  // expect end - second => 3
  auto end = numbers.end();
  thrust::host_vector<int> on_host(ints, ints + 4);
  // expect *hosted@2 => {[0] = 10, [1] = 20}
  auto hosted = on_host.cbegin();
  // expect reference => thrust::device_reference<int> ptr=0x10000008 = {value = 30}
  auto reference = base[2];
  // expect counting => thrust::counting_iterator = {value = 5}
  // expect *counting => 5
  // expect counting[-7] => -2
  auto counting = thrust::make_counting_iterator(5);
  // expect constant => thrust::constant_iterator = {value = 2.5}
  // expect constant[9] => 2.5
  auto constant = thrust::make_constant_iterator(2.5) + 3;
  // expect discard => thrust::discard_iterator = {index = 4}
  auto discard = thrust::make_discard_iterator() + 4;
  // expect reverse.base => thrust::device_ptr<int> -> 0x10000010
  // expect *reverse => 40
  // expect reverse[3] => 10
  auto reverse = thrust::make_reverse_iterator(base + 4);
  // expect last_cell->heat => 0.25
  auto last_cell = thrust::make_reverse_iterator(cells + 2);
  // expect permuted => thrust::permutation_iterator = {elements = thrust::device_ptr<int> -> 0x10000000, indices = 0x10000100}
  // expect *permuted => 40
  // expect permuted[2] => 30
  auto permuted = thrust::make_permutation_iterator(base, order);
  // expect nested[1] => 20
  auto nested = thrust::make_permutation_iterator(reverse, thrust::make_counting_iterator(1));
  // expect scaled => thrust::transform_iterator = {base = thrust::device_ptr<int> -> 0x10000000, function = {by = 3}}
  // expect scaled.base[1] * scaled.function.by => 60
  auto scaled = thrust::make_transform_iterator(base, scale{3});
  // expect *zipped => {[0] = 10, [1] = 5}
  // expect zipped[2] => {[0] = 30, [1] = 7}
  // expect *zipped.iterators[0] => 10
  auto zipped = thrust::make_zip_iterator(base, counting);
  std::vector<double> halves{0.5, 1.5, 2.5};
  // expect halves.size() => 3
  // expect *plain => 1.5
  auto plain = halves.begin() + 1;
  // expect backward[2] => 0.5
  auto backward = halves.rbegin();
  // expect adapted[1] => {[0] = 2.5, [1] = 0 '\000'}
  auto adapted = thrust::make_zip_iterator(plain, thrust::make_counting_iterator<unsigned char>(255));
  cs::span<int> dangling{static_cast<int*>(nullptr), 5};
  keep(dangling, halves, plain, backward, adapted);
  keep(phase, narrow, second, end, hosted, reference, counting, constant, discard, reverse, last_cell, permuted, nested,
       scaled, zipped);

  // expect few => cuda::std::bitset<5> = {[0] = 1, [2] = 1, [4] = 1}
  // expect few[1] => false
  cs::bitset<5> few{0b10101};
  // expect many => cuda::std::bitset<100> = {[1] = 1, [64] = 1, [99] = 1}
  // expect many[64] => true
  cs::bitset<100> many;
  set_bits(many, {1, 64, 99});
  // expect clear => cuda::std::bitset<40>
  cs::bitset<40> clear;
  // expect standard => std::bitset = {[3] = 1, [69] = 1}
  std::bitset<70> standard;
  set_bits(standard, {3, 69});

  // expect wait => cuda::std::chrono::duration in ms = {count = 250}
  // expect wait.count / 2 => 125
  cs::chrono::milliseconds wait{250};
  // expect thirds => cuda::std::chrono::duration in [1/3]s = {count = 1.5}
  cs::chrono::duration<double, cs::ratio<1, 3>> thirds{1.5};
  // expect timeout => std::chrono::duration in min = {count = 10}
  std::chrono::minutes timeout{10};
  // expect when => cuda::std::chrono::time_point<system_clock> in s = {count = 1700000000, time = 2023-11-14 22:13:20 UTC}
  cs::chrono::sys_seconds when{cs::chrono::seconds{1700000000}};
  // expect before.time => 1969-12-31 23:59:59.750 UTC
  std::chrono::sys_time<std::chrono::milliseconds> before{std::chrono::milliseconds{-250}};
  // expect started => std::chrono::time_point<steady_clock> in ns = {count = 7}
  std::chrono::steady_clock::time_point started{std::chrono::nanoseconds{7}};
  // expect date => cuda::std::chrono::year_month_day 2024-02-29
  cs::chrono::year_month_day date{cs::chrono::year{2024}, cs::chrono::month{2}, cs::chrono::day{29}};
  keep(few, many, clear, standard, wait, thirds, timeout, when, before, started, date);

#if CCCL_VERSION >= 3002000
  // expect name => "kernel"
  // expect name[1] => 101 'e'
  cs::string_view name{"kernel name", 6};
  // expect strided => thrust::strided_iterator = {base = 0x10000000, stride = 2}
  // expect strided[1] => 30
  auto strided = thrust::make_strided_iterator(ints, 2);
  // expect fixed[1] => 40
  auto fixed = thrust::make_strided_iterator<3>(ints);
  // expect by_three => thrust::counting_iterator = {value = 5, stride = 3}
  // expect by_three[2] => 11
  auto by_three = thrust::make_counting_iterator(5, 3);
  // expect own_counting[2] => 7
  auto own_counting = cuda::make_counting_iterator(5);
  // expect own_constant => cuda::constant_iterator = {value = 2.5}
  auto own_constant = cuda::make_constant_iterator(2.5) + 3;
  // expect own_discard => cuda::discard_iterator = {index = 4}
  auto own_discard = cuda::make_discard_iterator() + 4;
  // expect own_permuted[1] => 10
  auto own_permuted = cuda::make_permutation_iterator(ints, order);
  // expect own_scaled => cuda::transform_iterator = {base = 0x10000000, function = {by = 3}}
  auto own_scaled = cuda::make_transform_iterator(ints, scale{3});
  // expect own_zipped[1] => {[0] = 20, [1] = 6}
  auto own_zipped = cuda::make_zip_iterator(ints, own_counting);
  // expect own_strided[1] => 40
  auto own_strided = cuda::make_strided_iterator(ints, 3);
  keep(name, strided, fixed, by_three, own_counting, own_constant, own_discard, own_permuted, own_scaled, own_zipped,
       own_strided);
#endif
  STOP();
}

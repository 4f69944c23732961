// Arrays, spans, mdspans and hierarchies.
#include <cuda/std/array>
#include <cuda/std/inplace_vector>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#if CCCL_VERSION >= 3002000
#include <cuda/hierarchy>
#include <cuda/mdspan>
#endif

#include "sample.h"

namespace cs = cuda::std;
using triple = cs::array<int, 3>;
using row = cs::mdspan<int, cs::extents<int, 2>>;

// Its constructor makes inplace_vector keep it in raw bytes.
struct tracked {
  tracked(int id) : id(id) {}
  ~tracked() { id = -1; }
  int id;
};

// No code of the program is run, so elements are printed as they are stored.
struct doubling_accessor {
  using offset_policy = doubling_accessor;
  using element_type = const int;
  using reference = int;
  using data_handle_type = const int*;
  int access(const int* data, size_t index) const { return 2 * data[index]; }
  const int* offset(const int* data, size_t index) const { return data + index; }
};

int main() {
  int* data = place(0x10000000, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  int* last_two = place(0x10001ff8, {7, 8});
  int* elsewhere = at<int*>(0x7f0000001000);

  // expect numbers => cuda::std::array<int, 3> = {[0] = -7, [1] = 0, [2] = 42}
  // expect numbers[2] => 42
  // expect numbers.__elems_ => {[0] = -7, [1] = 0, [2] = 42}
  const triple numbers{-7, 0, 42};
  // expect same_numbers => cuda::std::array<int, 3> = {[0] = -7, [1] = 0, [2] = 42}
  const triple& same_numbers = numbers;
  // expect none => cuda::std::array<int, 0>
  cs::array<int, 0> none{};
  // expect letters => cuda::std::array<char, 2> = {[0] = 111 'o', [1] = 107 'k'}
  cs::array<char, 2> letters{'o', 'k'};
  // expect nested => cuda::std::array<cuda::std::array<short, 1>, 2> = {[0] = cuda::std::array<short, 1> = {[0] = 13}, [1] = cuda::std::array<short, 1> = {[0] = -5}}
  // expect nested[1][0] => -5
  cs::array<cs::array<short, 1>, 2> nested{{{13}, {-5}}};

  // expect fixed => cuda::std::span<int, 2> = {[0] = 1, [1] = 2}
  cs::span<int, 2> fixed{data, 2};
  // expect sized => cuda::std::span<int const, dynamic_extent> = {[0] = 4, [1] = 5, [2] = 6}
  cs::span<const int> sized{data + 3, 3};
  // expect unset => cuda::std::span<int, dynamic_extent>
  cs::span<int> unset{};
  // expect absent => cuda::std::span<int, dynamic_extent> = <not in dump>
  // expect absent[3] => <not in dump>
  cs::span<int> absent{elsewhere, 4};
  // expect cut_short => cuda::std::span<int, dynamic_extent> = {[0] = 7, [1] = 8, [2] = <not in dump>}
  cs::span<int> cut_short{last_two, 3};
  // expect long_run[299] => 0
  cs::span<int> long_run{data, 300};

  // expect partial => cuda::std::inplace_vector<int, 5> of length 2, capacity 5 = {[0] = 6, [1] = -9}
  cs::inplace_vector<int, 5> partial{6, -9};
  // expect cleared => cuda::std::inplace_vector<int, 4> of length 0, capacity 4
  cs::inplace_vector<int, 4> cleared;
  // expect no_room => cuda::std::inplace_vector<int, 0> of length 0, capacity 0
  cs::inplace_vector<int, 0> no_room;
  // expect objects => cuda::std::inplace_vector<tracked, 3> of length 2, capacity 3 = {[0] = {id = 4}, [1] = {id = 5}}
  cs::inplace_vector<tracked, 3> objects{4, 5};

  // expect right => cuda::std::mdspan<int, cuda::std::extents<int, 2, 3>> rank=2, extents=[2, 3], data=0x10000000 = {[0,0] = 1, [0,1] = 2, [0,2] = 3, [1,0] = 4, [1,1] = 5, [1,2] = 6}
  // expect right[1,2] => 6
  cs::mdspan<int, cs::extents<int, 2, 3>> right{data};
  // expect left => cuda::std::mdspan<int, cuda::std::extents<int, 2, dynamic_extent>, cuda::std::layout_left> rank=2, extents=[2, 3], data=0x10000000 = {[0,0] = 1, [0,1] = 3, [0,2] = 5, [1,0] = 2, [1,1] = 4, [1,2] = 6}
  cs::mdspan<int, cs::extents<int, 2, cs::dynamic_extent>, cs::layout_left> left{data, 3};
  // expect strided => cuda::std::mdspan<int const, cuda::std::extents<unsigned long, dynamic_extent, dynamic_extent>, cuda::std::layout_stride> rank=2, extents=[2, 2], data=0x10000000 = {[0,0] = 1, [0,1] = 3, [1,0] = 7, [1,1] = 9}
  using plane = cs::dextents<size_t, 2>;
  cs::mdspan<const int, plane, cs::layout_stride> strided{
      data, cs::layout_stride::mapping<plane>{plane{2, 2}, cs::array<size_t, 2>{6, 2}}};
  // expect column => cuda::std::mdspan<int, cuda::std::extents<int, 3>, cuda::std::layout_stride> rank=1, extents=[3], data=0x10000000 = {[0] = 1, [1] = 5, [2] = 9}
  using three = cs::extents<int, 3>;
  cs::mdspan<int, three, cs::layout_stride> column{data, cs::layout_stride::mapping<three>{three{}, cs::array<int, 1>{4}}};
  // expect volume => cuda::std::mdspan<int, cuda::std::extents<short, dynamic_extent, 1, dynamic_extent>> rank=3, extents=[2, 1, 3], data=0x10000018 = {[0,0,0] = 7, [0,0,1] = 8, [0,0,2] = 9, [1,0,0] = 10, [1,0,1] = 11, [1,0,2] = 12}
  cs::mdspan<int, cs::extents<short, cs::dynamic_extent, 1, cs::dynamic_extent>> volume{data + 6, 2, 3};
  // expect scalar => cuda::std::mdspan<int, cuda::std::extents<int>> rank=0, extents=[], data=0x10000004 = {[] = 2}
  cs::mdspan<int, cs::extents<int>> scalar{data + 1};
  // expect flat => cuda::std::mdspan<int, cuda::std::extents<int, 0, 3>> rank=2, extents=[0, 3], data=0x10000000
  cs::mdspan<int, cs::extents<int, 0, 3>> flat{data};
  // expect null_row => cuda::std::mdspan<int, cuda::std::extents<int, 2>> rank=1, extents=[2], data=0x0 <error: Cannot access memory at address 0x0>
  row null_row{static_cast<int*>(nullptr)};
  // expect absent_row => cuda::std::mdspan<int, cuda::std::extents<int, 2>> rank=1, extents=[2], data=0x7f0000001000 = <not in dump>
  row absent_row{elsewhere};
  // expect rows => cuda::std::array<cuda::std::mdspan<int, cuda::std::extents<int, 2>, cuda::std::layout_right, cuda::std::default_accessor<int>>, 1> = {[0] = cuda::std::mdspan<int, cuda::std::extents<int, 2>> rank=1, extents=[2], data=0x10000000 = {[0] = 1, [1] = 2}}
  cs::array<row, 1> rows{row{data}};
  // expect doubled => cuda::std::mdspan<int const, cuda::std::extents<int, 2>, cuda::std::layout_right, doubling_accessor> rank=1, extents=[2], data=0x10000000 = {[0] = 1, [1] = 2}
  cs::mdspan<const int, cs::extents<int, 2>, cs::layout_right, doubling_accessor> doubled{data};

#if CCCL_VERSION >= 3002000
  // expect aligned => cuda::std::mdspan<int, cuda::std::extents<int, 1>, cuda::std::layout_right, cuda::std::aligned_accessor<int, 16>> rank=1, extents=[1], data=0x10000010 = {[0] = 5}
  cs::mdspan<int, cs::extents<int, 1>, cs::layout_right, cs::aligned_accessor<int, 16>> aligned{data + 4};
  // expect restricted => cuda::restrict_mdspan<int, cuda::std::extents<int, 2>> rank=1, extents=[2], data=0x10000000 = {[0] = 1, [1] = 2}
  cuda::restrict_mdspan<int, cs::extents<int, 2>> restricted{data};
  // expect on_host => cuda::host_mdspan<int, cuda::std::extents<int, 2>> rank=1, extents=[2], data=0x10000000 = {[0] = 1, [1] = 2}
  cuda::host_mdspan<int, cs::extents<int, 2>> on_host{data};
  // expect on_device => cuda::device_mdspan<int, cuda::std::extents<int, dynamic_extent>, cuda::std::layout_left> rank=1, extents=[9], data=0x7f0000001000 = <not in dump>
  cuda::device_mdspan<int, cs::dextents<int, 1>, cs::layout_left> on_device{elsewhere, 9};
  // expect managed => cuda::managed_mdspan<int, cuda::std::extents<int, 1>> rank=1, extents=[1], data=0x10000008 = {[0] = 3}
  cuda::managed_mdspan<int, cs::extents<int, 1>> managed{data + 2};

  // expect launch => cuda::hierarchy bottom_unit=thread = {grid = dims=(x=2, y=3, z=4), cluster = dims=(x=5, y=1, z=1), block = dims=(x=8, y=9, z=10)}
  // expect launch.cluster => dims=(x=5, y=1, z=1)
  auto launch = cuda::make_hierarchy(cuda::grid_dims<2, 3, 4>(), cuda::cluster_dims(5), cuda::block_dims(dim3{8, 9, 10}));
  // expect coarse => cuda::hierarchy bottom_unit=block = {grid = dims=(x=14, y=1, z=1)}
  auto coarse = cuda::make_hierarchy<cuda::block_level>(cuda::grid_dims<14>());
  // expect level => dims=(x=256, y=1, z=1)
  auto level = cuda::block_dims(256);
  keep(aligned, restricted, on_host, on_device, managed, launch, coarse, level);
#endif

  keep(numbers, same_numbers, none, letters, nested, fixed, sized, unset, absent, cut_short, long_run, partial, cleared,
       no_room, objects, right, left, strided, column, volume, scalar, flat, null_row, absent_row, rows, doubled);
  STOP();
}

// Values that were never constructed or have been overwritten, and a layout that no release has.
#include <cuda/std/inplace_vector>
#include <cuda/std/mdspan>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/variant>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "sample.h"

namespace cs = cuda::std;

namespace cuda::inline __99 {
struct timed_event { long renamed = 5; };
template <class T>
struct buffer { T __buf_ = 6; };
}  // namespace cuda::inline __99

template <class T>
T& filled_with(unsigned char byte) {
  return *static_cast<T*>(std::memset(operator new(sizeof(T)), byte, sizeof(T)));
}

struct nest { std::vector<nest> inner; };

int main() {
  int* data = place(0x10000000, {1, 2});

  // expect endless => cuda::std::span<int, dynamic_extent> = <invalid: 1152921504606846976 elements>
  cs::span<int> endless{data, 1ul << 60};
  // expect wild => cuda::std::span<int, dynamic_extent> = <not in dump>
  cs::span<int> wild{at<int*>(0xdead0000beef0000), 1ul << 30};
  // expect overfull => cuda::std::inplace_vector<int, 4> = <invalid: 171 elements>
  auto& overfull = filled_with<cs::inplace_vector<int, 4>>(0xab);
  // expect negative => cuda::std::mdspan<int, cuda::std::extents<int, dynamic_extent>> rank=1, extents=[-1], data=0xffffffffffffffff = <invalid: -1 elements>
  auto& negative = filled_with<cs::mdspan<int, cs::dextents<int, 1>>>(0xff);
  // expect undecided => cuda::std::optional<int> = <invalid: flag 171>
  auto& undecided = filled_with<cs::optional<int>>(0xab);
  // expect neither => cuda::std::variant<int, float> = <invalid: index 171>
  auto& neither = filled_with<cs::variant<int, float>>(0xab);

  // expect text => <invalid: 12370169555311111083 elements>
  auto& text = filled_with<std::string>(0xab);
  // expect backwards => std::vector = <invalid: -2 elements>
  std::vector<int> backwards{1, 2};
  std::swap(at<int**>(std::uintptr_t(&backwards))[0], at<int**>(std::uintptr_t(&backwards))[1]);
  // expect tree => std::map = <invalid: 12370169555311111083 elements>
  auto& tree = filled_with<std::map<int, int>>(0xab);
  // expect table => std::unordered_map = <invalid: 12370169555311111083 elements>
  auto& table = filled_with<std::unordered_map<int, int>>(0xab);
  // expect shared => std::shared_ptr<int> (counts not in dump) = {get() = 0xabababababababab}
  // expect *shared => <not in dump>
  auto& shared = filled_with<std::shared_ptr<int>>(0xab);
  // expect queue => std::deque = <invalid: broken links>
  auto& queue = filled_with<std::deque<int>>(0xab);

  // expect looped_tree => std::map with 3 elements = <invalid: broken links>
  std::map<int, int> looped_tree{{1, 1}, {2, 2}, {3, 3}};
  looped_tree.begin()._M_node->_M_right = looped_tree.begin()._M_node;
  // expect looped_table => std::unordered_map with 3 elements = <invalid: broken links>
  std::unordered_map<int, int> looped_table{{1, 1}, {2, 2}, {3, 3}};
  looped_table.begin()._M_cur->_M_nxt = looped_table.begin()._M_cur;
  // expect looped_list => std::__cxx11::list = <invalid: broken links>
  std::list<int> looped_list{1, 2, 3};
  looped_list.begin()._M_node->_M_next = looped_list.begin()._M_node;

  // Each of its hundred elements is a vector of the same hundred.
  nest bottomless{std::vector<nest>(100)};
  for (nest& element : bottomless.inner)
    std::memcpy(static_cast<void*>(&element), &bottomless, sizeof(nest));

  // expect future_event => {renamed = 5}
  cuda::timed_event future_event;
  // expect future_buffer => {__buf_ = 6}
  cuda::buffer<int> future_buffer;

  keep(endless, wild, overfull, negative, undecided, neither, text, backwards, tree, table, shared, queue, looped_tree,
       looped_table, looped_list, bottomless, future_event, future_buffer);
  STOP();
}

// One unit of the large program. It is compiled once; each copy of the object gets another number in place of the 00000.
#include <cuda/annotated_ptr>
#include <cuda/std/array>
#include <cuda/std/span>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "large.h"

template <int N> struct Record {
  int id = N;
  double weight = 0.5;
  std::string label;
};

template <int N> struct Table {
  std::vector<Record<N>> rows;
  std::map<int, Record<N>> by_id;
  std::unordered_map<std::string, std::shared_ptr<Record<N>>> by_name;

  void fill() {
    rows.emplace_back();
    by_id[N] = rows.back();
    by_name["row"] = std::make_shared<Record<N>>();
  }
};

namespace unit00000 {

struct Tables : Table<0>, Table<1>, Table<2>, Table<3> {};

cuda::std::array<int, 3> shape = {4, 5, 6};
int calls;
Tables* tables;

// A program of this size has some hundred thousand functions of its own.
template <int N> [[gnu::noinline]] int stage(int input) { return input * N + calls++; }
template <int... N> int run_stages(std::integer_sequence<int, N...>) { return (stage<N>(calls) + ...); }

void fill() {
  calls = run_stages(std::make_integer_sequence<int, 300>());
  tables = new Tables;
  tables->Table<0>::fill();
  tables->Table<1>::fill();
  tables->Table<2>::fill();
  tables->Table<3>::fill();
}

void step(Job& job, int depth) {
  cuda::std::span<int> window(shape.data(), 2);
  ++calls;
  proceed(job, depth + 1);
}

const bool registered = add_step(step);

}  // namespace unit00000

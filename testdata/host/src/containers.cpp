// The standard library's containers, for libstdc++ and libc++ alike.
#include <array>
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "sample.h"

struct point { int x, y; };
struct blank {};
struct closer {
  int descriptor;
  void operator()(point*) const {}
};

int main() {
  // expect word => "short"
  std::string word = "short";
  // expect sentence => "a sentence that does not fit inside the string"
  std::string sentence = "a sentence that does not fit inside the string";
  // expect unwritten => ""
  std::string unwritten;
  // expect binary => "a\000\"\n\377"
  std::string binary{"a\0\"\n\377", 5};
  // expect ruler => '-' <repeats 30 times>, ">"
  std::string ruler = std::string(30, '-') + ">";
  // expect fence => '=' <repeats 200 times>...
  std::string fence(300, '=');
  // expect wide => L"wide"
  std::wstring wide = L"wide";
  // expect part => "sentence"
  std::string_view part = std::string_view{sentence}.substr(2, 8);
  // expect quoted => "short"
  const std::string& quoted = word;

  // expect numbers => std::vector of length 3, capacity 4 = {[0] = 1, [1] = 2, [2] = 3}
  // expect numbers[1] => 2
  std::vector<int> numbers{1, 2, 3, 4};
  numbers.pop_back();
  // expect unfilled => std::vector of length 0, capacity 0
  std::vector<double> unfilled;
  // expect points => std::vector of length 2, capacity 2 = {[0] = {x = 1, y = 2}, [1] = {x = 3, y = 4}}
  // expect points[1].x => 3
  std::vector<point> points{{1, 2}, {3, 4}};
  // expect table => std::vector of length 1, capacity 1 = {[0] = std::vector of length 2, capacity 2 = {[0] = "a", [1] = "b"}}
  std::vector<std::vector<std::string>> table{std::vector<std::string>{"a", "b"}};
  // expect bits => std::vector<bool> of length 3, capacity 64 = {[0] = true, [1] = false, [2] = true}
  std::vector<bool> bits{true, false, true};
  // expect zeros[299] => 0
  std::vector<int> zeros(300);
  // expect fixed[2] => 9
  std::array<int, 3> fixed{7, 8, 9};
  // expect chain[1] => 6
  std::list<int> chain{5, 6};
  // expect queue[0] => 4
  // expect queue[1500] => 1504
  std::deque<int> queue;
  for (int i = 5; i < 1505; ++i)
    queue.push_back(i);
  queue.push_front(4);
  // expect brief => std::deque with 2 elements = {[0] = 1, [1] = 2}
  std::deque<int> brief{1, 2};

  // expect waiting => std::queue wrapping: std::deque with 2 elements = {[0] = 1, [1] = 2}
  std::queue<int> waiting{brief};
  // expect window => std::span of length 2 = {[0] = 2, [1] = 3}
  std::span<int> window{numbers.data() + 1, 2};
  // expect counter => std::atomic<int> = { -4 }
  std::atomic<int> counter{-4};
  // expect stopped => std::atomic<bool> = { true }
  std::atomic<bool> stopped{true};

  // expect some => std::optional<int> = {[contained value] = 5}
  // expect *some => 5
  std::optional<int> some = 5;
  // expect nothing => std::optional<point> [no contained value]
  std::optional<point> nothing;
  // expect batch => std::optional<std::vector<int>> containing std::vector of length 1, capacity 1 = {[0] = 8}
  // expect (*batch)[0] => 8
  std::optional<std::vector<int>> batch{std::vector<int>{8}};
  // expect title => std::optional<std::string> = {[contained value] = "x"}
  std::optional<std::string> title{"x"};
  // expect named => std::variant<int, std::string> [index 1] = {[0] = "y"}
  std::variant<int, std::string> named{"y"};
  // expect either => std::variant<int, point> [index 1] = {[0] = {x = 1, y = 2}}
  std::variant<int, point> either = point{1, 2};
  // expect entry => {first = 1, second = "one"}
  std::pair<int, std::string> entry{1, "one"};
  // expect borrowing => {first = @0x…, second = {<No data fields>}}
  std::pair<int&, blank> borrowing{numbers[0], {}};
  // expect mixed => std::tuple containing = {[0] = 1, [1] = 2.5, [2] = "three"}
  std::tuple<int, double, std::string> mixed{1, 2.5, "three"};
  // expect unit => empty std::tuple
  std::tuple<> unit;

  // expect owner => std::unique_ptr<point> = {get() = 0x…}
  // expect *owner => {x = 5, y = 6}
  // expect owner->y => 6
  auto owner = std::make_unique<point>(point{5, 6});
  // expect released => std::unique_ptr<int> = {get() = 0x0}
  std::unique_ptr<int> released;
  // expect guarded => std::unique_ptr<point> = {get() = 0x10000000}
  std::unique_ptr<point, closer> guarded{at<point*>(0x10000000), closer{3}};
  // expect shared => std::shared_ptr<point> (use count 2, weak count 1) = {get() = 0x…}
  // expect shared->x => 7
  auto shared = std::make_shared<point>(point{7, 8});
  auto second_owner = shared;
  // expect watcher => std::weak_ptr<point> (use count 2, weak count 1) = {get() = 0x…}
  std::weak_ptr<point> watcher = shared;
  // expect expired => std::weak_ptr<int> (expired, weak count 1) = {get() = 0x…}
  std::weak_ptr<int> expired = std::make_shared<int>(1);
  // expect unshared => std::shared_ptr<int> (empty) = {get() = 0x0}
  std::shared_ptr<int> unshared;

  // expect ages => std::map with 3 elements = {["ann"] = 31, ["bo"] = 4, ["cy"] = 15}
  // expect ages["bo"] => 4
  std::map<std::string, int> ages{{"cy", 15}, {"ann", 31}, {"bo", 4}};
  // expect places => std::map with 1 element = {[-2] = {x = 1, y = 2}}
  // expect places[-2].y => 2
  std::map<int, point> places{{-2, {1, 2}}};
  // expect unmapped => std::map with 0 elements
  std::map<int, int> unmapped;
  // expect squares[17] => 289
  std::map<char, long> squares;
  for (int i = 0; i < 40; ++i)
    squares[i * 7 % 40] = (i * 7 % 40) * (i * 7 % 40);
  // expect primes => std::set with 3 elements = {[0] = 2, [1] = 3, [2] = 5}
  std::set<int> primes{5, 2, 3};
  // expect hashed => std::unordered_map with 1 element = {["key"] = 2.5}
  std::unordered_map<std::string, double> hashed{{"key", 2.5}};
  // expect cubes[3] => 27
  // expect cubes[1] => 1
  std::unordered_map<int, int> cubes{{1, 1}, {2, 8}, {3, 27}};
  // expect seen => std::unordered_set with 1 element = {[0] = 9}
  std::unordered_set<long> seen{9};

  keep(word, sentence, unwritten, binary, ruler, wide, part, quoted, numbers, unfilled, points, table, bits, zeros,
       fixed, chain, queue, brief, some, nothing, either, entry, mixed, unit, owner, released, guarded, shared,
       second_owner, watcher, expired, unshared, ages, places, unmapped, squares, primes, hashed, cubes, seen);
  keep(fence, waiting, window, counter, stopped, batch, title, named, borrowing);
  STOP();
}

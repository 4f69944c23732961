// What C++ adds to C's types. GDB says what each variable, and each `compare EXPR`, must print as.
#include <cstddef>

#include "elsewhere.h"

namespace geometry {
enum class unit : unsigned char { metre = 1, foot };
enum side { left, right };
struct point { int x, y; };
point origin{3, 4};
namespace detail {
static long revision = 9;
}
inline namespace v2 {
int inlined = 2;
}
}  // namespace geometry

namespace {
struct secret { int code; } hidden{5};
}  // namespace

struct blank {};
struct named { const char* name = "base"; };
struct counted { int count = 2; };
struct derived : named, blank, counted { double weight = 0.5; };
struct only_inherits : counted {};
struct shadowing : counted { int count = 3; };

struct shape {
  virtual ~shape() = default;
  virtual int area() const { return 0; }
  int measure(int) { return id; }
  int id = 1;
};
struct circle : shape {
  int area() const override { return 3; }
  int radius = 4;
};

struct root { int shared = 10; };
struct left_branch : virtual root { int left = 11; };
struct right_branch : virtual root { int right = 12; };
struct diamond : left_branch, right_branch { int own = 13; };

struct with_statics {
  static int instances;
  static constexpr int limit = 8;
  static with_statics prototype;
  int value = 6;
};
int with_statics::instances = 2;
with_statics with_statics::prototype;

template <class T, unsigned long N>
struct box { T items[N]; };

struct referring {
  int& number;
  const geometry::point& point;
};

class guarded {
 public:
  enum state { idle, busy };
  struct part { bool done; };

 private:
  state state_ = busy;
  part part_{true};
  mutable unsigned uses_ : 3 = 5;
};

// compare geometry::origin
// compare geometry::origin.y
// compare ::geometry::origin
// compare geometry::detail::revision
// compare geometry::v2::inlined
// compare hidden
// compare with_statics::instances
// compare statics.instances
// compare statics.limit
// compare child.count
// compare child.name
// compare shadow.count
// compare jewel.shared
// compare *as_shape
// compare *as_branch
// compare as_branch->shared
// compare references.number
// compare references.point.x
// compare &reference
// compare &child
// compare boxed.items[1]
// compare *declared
// compare declared->width
int main() {
  geometry::unit unit = geometry::unit::foot, odd_unit = geometry::unit(9);
  geometry::side side = geometry::right;
  std::byte byte{7};
  bool truth = true;
  char8_t utf8 = u8'a';
  char16_t utf16 = u'b';
  char32_t utf32 = U'c';
  wchar_t wide = L'd';
  const char16_t* utf16_text = u"sixteen";
  char32_t utf32_array[4] = U"ab";

  blank nothing;
  derived child;
  only_inherits heir;
  shadowing shadow;
  circle round;
  shape* as_shape = &round;
  shape& shape_reference = round;
  diamond jewel;
  right_branch* as_branch = &jewel;
  with_statics statics;
  guarded closed;
  box<const char*, 2> boxed{{"a", "b"}};
  box<box<unsigned long, 1>, 1> boxes{{{{7}}}};
  box<const short, 1> shorts{{1}};
  auto* to_shorts = &shorts;
  derived children[2];

  int number = 42;
  int& reference = number;
  int&& temporary = 43;
  const geometry::point& point_reference = geometry::origin;
  int row[2] = {1, 2};
  int(&row_reference)[2] = row;
  const char* text = "text";
  const char*& text_reference = text;
  referring references{number, geometry::origin};

  int geometry::point::*member = &geometry::point::y;
  int geometry::point::*no_member = nullptr;
  int (shape::*method)(int) = &shape::measure;
  int (shape::*no_method)(int) = nullptr;
  auto closure = [number, &row] { return number + row[0]; };
  widget* declared = make_widget();

  const volatile void* kept[] = {
      &unit, &odd_unit, &side, &byte, &truth, &utf8, &utf16, &utf32, &wide, &utf16_text, utf32_array, &nothing,
      &child, &heir, &shadow, &as_shape, &as_branch, &statics, &closed, &boxed, &boxes, &to_shorts, children,
      &temporary, &text, &references, &member, &no_member, &method, &no_method, &closure, &declared, &hidden,
      &geometry::detail::revision};
  asm volatile("ud2" : : "r"(kept) : "memory");
}

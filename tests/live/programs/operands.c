// Operands of every arithmetic type, in C or C++. `answers.h` has the compiler work out each expression.
#include <stdbool.h>

#ifdef __cplusplus
#define ANSWER(name, ...) auto name = (__VA_ARGS__);
#else
#define ANSWER(name, ...) __auto_type name = (__VA_ARGS__);
#endif

typedef unsigned short serial;
enum color { red, green = 5, blue = 200 };

struct item {
  int id;
  unsigned low : 3;
  int signed_bits : 5;
  float weight;
  struct { short depth; } inner;
  struct item* next;
  int* values;
};

long counter = -41;
int table[40];

int main(void) {
  signed char tiny = -100;
  unsigned char byte = 200;
  char letter = 'q';
  short small = -12345;
  unsigned short word = 60000;
  int count = 19, negative = -2000000007;
  unsigned natural = 4000000003u;
  long wide = -5000000000011;
  unsigned long huge = 0xfedcba9876543210;
  long long longest = 77;
  bool flag = true;
  enum color color = green;
  float ratio = 0.3f;
  double precise = -2.718281828, minute = 1e-7;
  long double extended = 1.1L;
  short grid[2][4] = {{1, -2, 3, -4}, {500, 600, -700, 800}};
  for (int i = 0; i < 40; i++) table[i] = (i - 17) * 1000003;
  int* middle = table + 18;
  struct item other = {-9, 1, 15, 99.5f, {-3}, 0, table};
  struct item item = {123456, 6, -11, 12.75f, {31000}, &other, table + 17};
  struct item* chosen = &item;
#include "answers.h"
  __builtin_trap();
}

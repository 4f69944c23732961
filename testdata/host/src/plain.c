// Every kind of C type. GDB says what each variable, and each `compare EXPR`, must print as.
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <uchar.h>

enum color { red, green = 5, blue, below = -3 };
enum access { readable = 1, writable = 2, runnable = 4 };
typedef struct { short x, y; } point;
typedef int (*operation)(int, int);
typedef int lanes __attribute__((vector_size(16)));

struct packed_bits {
  unsigned ready : 1;
  int delta : 5;
  enum color color : 4;
  unsigned : 0;
  unsigned long long wide : 40;
  bool last : 1;
};

struct record {
  int id;
  char name[8];
  point corner;
  union { int as_int; float as_float; };
  struct { char tag; } inner;
  struct record* next;
  struct hidden* opaque;
};

struct message {
  int length;
  char text[];
};

int add(int a, int b) { return a + b; }

int counter = 12;
int table[4] = {1, 2, 3, 4};
static const char banner[] = "read only";
const double constants[2] = {2.5, -1e300};
_Thread_local int per_thread = 77;
struct record chain[2] = {{1, "first", {1, 2}, {.as_float = 1.5f}, {'a'}, &chain[1], NULL},
                          {2, "12345678", {-3, 4}, {7}, {0}, NULL, (struct hidden*)0x10}};
struct message greeting = {2, "hi"};

// compare counter
// compare table
// compare table[2]
// compare &table
// compare &table[1]
// compare *table
// compare banner
// compare constants
// compare per_thread
// compare chain
// compare chain[0].next
// compare *chain[0].next
// compare chain[0].next->corner.x
// compare chain[0].as_float
// compare chain[1].name
// compare chain[1].opaque
// compare greeting
// compare &counter
// compare *function
// compare grid[1]
// compare grid[1][2]
// compare &grid[1]
// compare *words
// compare text[1]
// compare *text
// compare bits.delta
// compare bits.color
// compare *to_row
// compare **indirect
// compare vector[2]
int main(int argc, char** argv) {
  char letter = 'q', newline = '\n', quote = '\'', high = (char)200, nul = 0, escape = 27, backslash = '\\';
  signed char tiny = -5;
  unsigned char byte = 255;
  uint8_t octet = 65;
  short small = -32768;
  unsigned long long largest = 18446744073709551615ull;
  long long least = INT64_MIN;
  bool yes = true, no = false;
  float third = 1.0f / 3, round_float = 16777216.0f, small_float = 1e-10f;
  double pi = 3.14, huge = 1e100, whole = 100000, negative_zero = -0.0, denormal = 5e-324;
  double infinite = -INFINITY, not_a_number = NAN;
  float float_nan = -NAN;
  long double extended = 1.0L / 3, vast = 1e4000L;
  float complex turn = 1.5f - 2.0f * I;
  double complex precise_turn = 0.1 + 3 * I;
  wchar_t wide_letter = L'w';

  enum color named = blue, negative = below, unnamed = 42;
  enum access combined = readable | runnable, none = 0, surplus = 11;

  const char* text = "tab\there \"quoted\" \\ \a\177";
  const char* accented = "na\303\257ve \377";
  const char* no_text = NULL;
  const unsigned char* raw_text = (const unsigned char*)"raw";
  const wchar_t* wide_text = L"wide";
  char padded[32] = "abc", nearly_full[6] = "abc", exact[3] = {'a', 'b', 'c'}, blank[4] = "", zeroed[64] = "";
  char runs[40] = "xaaaaaaaaaaaaaaaaaaaay";
  char long_text[300];
  for (int i = 0; i < 300; ++i)
    long_text[i] = i == 299 ? 0 : 'a' + i % 26;
  const char* to_long_text = long_text;
  uint8_t octets[4] = {1, 200, 2, 0};
  wchar_t wide_array[4] = L"ab";
  const char* words[3] = {"one", "two", NULL};
  char names[2][4] = {"ab", "cde"};

  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  int repeated[30] = {1, 2};
  int nine_alike[9] = {0}, ten_alike[10] = {0}, eleven_alike[11] = {0};
  int many[250], square[20][20], stairs[300];
  for (int i = 0; i < 400; ++i)
    many[i % 250] = i % 250, square[i / 20][i % 20] = i, stairs[i % 300] = i % 300 / 12;
  point corners[2] = {{1, 2}, {3, 4}}, same_corners[12] = {{0, 0}};
  bool switches[3] = {true, false, true};
  int variable_length[argc + 2];
  for (int i = 0; i < argc + 2; ++i)
    variable_length[i] = i * i;
  lanes vector = {1, 2, 3, 4};

  struct packed_bits bits = {1, -7, blue, 0xfedcba9876, true};
  union { int number; unsigned char bytes[4]; } punned = {0x41424344};
  struct {} empty;

  int* to_global = &table[2];
  int* null = NULL;
  int** indirect = &to_global;
  void* untyped = &counter;
  int(*to_row)[3] = &grid[1];
  const volatile int* const qualified = &counter;
  point* to_point = corners;
  struct record* to_record = chain;
  enum color* to_enum = &named;
  operation function = add;
  int (*bare_function)(int, int) = add;
  void (*no_function)(void) = NULL;
  operation functions[2] = {add, NULL};
  static int calls = 3;
  _Atomic int atomic = 9;
  const char* to_banner = banner;

  const volatile void* kept[] = {
      &letter, &newline, &quote, &high, &nul, &escape, &backslash, &tiny, &byte, &octet, &small, &largest, &least, &yes,
      &no, &third, &round_float, &small_float, &pi, &huge, &whole, &negative_zero, &denormal, &infinite, &not_a_number,
      &float_nan, &extended, &vast, &turn, &precise_turn, &wide_letter, &named, &negative, &unnamed, &combined, &none,
      &surplus, &text, &accented, &no_text, &raw_text, &wide_text, padded, nearly_full, exact, blank, zeroed, runs,
      &to_long_text, octets, wide_array, words, names, repeated, nine_alike, ten_alike, eleven_alike, many, square,
      stairs, same_corners, switches, variable_length, &vector, &bits, &punned, &empty, &null, &indirect, &untyped,
      &to_row, &qualified, &to_point, &to_record, &to_enum, &function, &bare_function, &no_function, functions, &calls,
      (void*)&atomic, &to_banner};
  __asm__ volatile("ud2" : : "r"(kept) : "memory");
}

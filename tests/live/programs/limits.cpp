// Values and stacks that go past each limit. The argument picks the stack.
#include <cstdlib>
#include <cstring>

// The printer knows a handle by this name alone.
typedef struct CUevent_st* cudaEvent_t;

template <int N> struct Nest { Nest<N - 1> inner; };
template <> struct Nest<0> { int core = 7; };
struct Link { Link* next; cudaEvent_t event; };

Nest<19> shallow;
Nest<300> deep;
int numbers[100000];
int cube[150][150][150];
char letters[100000];
Link chain[6];
cudaEvent_t grid[100][100][100];

int endless(int depth) { return depth == 0 ? *static_cast<volatile int*>(nullptr) : endless(depth - 1) + 1; }

// No function occurs twice, so nothing can be folded.
template <int N> int chained() { return chained<N - 1>() + 1; }
template <> int chained<0>() { abort(); }

int main(int, char** argv) {
  for (int index = 0; index < 100000; ++index) numbers[index] = index;
  for (int index = 0; index < 150 * 150 * 150; ++index) (&cube[0][0][0])[index] = index;
  for (int index = 0; index < 99999; ++index) letters[index] = 'a' + index % 26;
  for (int index = 0; index < 5; ++index) chain[index].next = &chain[index + 1];
  Link* head = chain;
  cudaEvent_t events[150] = {};
  if (!strcmp(argv[1], "endless")) return endless(1100000);
  return !strcmp(argv[1], "chained") ? chained<1500>() : chained<0>();
}

// A handle that the standard library's frames pass along, and arguments in a pack.
#include <cstdlib>
#include <functional>

typedef struct CUevent_st* cudaEvent_t;

template <class... Sizes> void record(cudaEvent_t& event, Sizes... sizes) { abort(); }

int main() {
  cudaEvent_t done = reinterpret_cast<cudaEvent_t>(0x77);
  std::function<void(cudaEvent_t&, int, int)> callback = record<int, int>;
  callback(done, 1, 2);
}

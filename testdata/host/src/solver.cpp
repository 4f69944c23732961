// A small solver that hands a negative residual to a check, while two workers wait for a job.
static int check_value(int value) {
  if (value < 0)
    __builtin_verbose_trap("check negative", "Value must be non-negative!");
  return value;
}

#include <cuda/annotated_ptr>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <cuda/stream>

#include <cstdlib>

#include "pool.h"

int main(int argc, char** argv) {
  int steps = argc == 3 ? std::atoi(argv[2]) : 1;
  start_workers(2);

  int storage[6] = {3, 1, 4, 1, 5, 9};
  cuda::annotated_ptr<int, cuda::access_property::streaming> weights{storage};
  cuda::std::span<int> window{storage, 3};
  cuda::std::mdspan<int, cuda::std::extents<int, 2, 3>> grid{storage};
  auto start = cuda::timed_event::from_native_handle(reinterpret_cast<cudaEvent_t>(0x3456));

  int residual = weights[0];
  for (int step = 0; step < steps; ++step)
    residual = check_value(residual - window[1]);
  (void)start.release();
  return grid(1, 2) - residual;
}

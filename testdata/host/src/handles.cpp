// Events, streams, memory pools, resources and buffers. With an argument it reassigns some before it stops.
#include <cuda/buffer>
#include <cuda/memory_pool>
#include <cuda/memory_resource>
#include <cuda/std/array>
#include <cuda/stream>

#include "sample.h"

namespace mr = cuda::mr;
using marker = cuda::event_ref;

struct labelled_event : cuda::event_ref {
  int label;
};

struct interval {
  cuda::event_ref begin, end;
};

namespace mine {
struct event {
  int __event_;
};
}  // namespace mine

namespace cuda {
struct event_pool {
  int __event_;
};
}  // namespace cuda

// Hands out one address. Its padding decides whether it fits inside an any_resource.
template <int Padding>
struct fixed_resource {
  std::uintptr_t address;
  char padding[Padding];

  void* allocate_sync(size_t, size_t) { return at<void*>(address); }
  void* allocate(cuda::stream_ref, size_t, size_t) { return at<void*>(address); }
  void deallocate_sync(void*, size_t, size_t) noexcept {}
  void deallocate(cuda::stream_ref, void*, size_t, size_t) noexcept {}
  bool operator==(const fixed_resource&) const = default;
  friend void get_property(const fixed_resource&, mr::device_accessible) noexcept {}
  friend void get_property(const fixed_resource&, mr::host_accessible) noexcept {}
};
using small_resource = fixed_resource<1>;

int main(int argc, char**) {
  // expect borrowed => cuda::event_ref = {handle = 0x1234}
  // expect borrowed.handle => 0x1234
  marker borrowed{at<cudaEvent_t>(0x1234)};
  // expect owned => cuda::event = {handle = 0x2345}
  const auto owned = cuda::event::from_native_handle(at<cudaEvent_t>(0x2345));
  // expect timed => cuda::timed_event = {handle = 0x3456}
  auto timed = cuda::timed_event::from_native_handle(at<cudaEvent_t>(0x3456));
  // expect by_reference => cuda::timed_event = {handle = 0x3456}
  const cuda::timed_event& by_reference = timed;
  // expect pending => cuda::event_ref = {handle = 0x0}
  cuda::event_ref pending{cudaEvent_t{}};
  // expect unmade => cuda::event = {handle = 0x0}
  cuda::event unmade{cuda::no_init};
  // expect unmade_timed => cuda::timed_event = {handle = 0x0}
  cuda::timed_event unmade_timed{cuda::no_init};
  // expect both => cuda::std::array<cuda::event_ref, 2> = {[0] = cuda::event_ref = {handle = 0x1234}, [1] = cuda::event_ref = {handle = 0x0}}
  cuda::std::array<cuda::event_ref, 2> both{borrowed, pending};
  // expect lap => {begin = cuda::event_ref = {handle = 0x1234}, end = cuda::event_ref = {handle = 0x3456}}
  interval lap{borrowed, timed};
  // expect labelled => {<cuda::event_ref> = cuda::event_ref = {handle = 0x1234}, label = 7}
  labelled_event labelled{borrowed, 7};
  // expect lookalike => {__event_ = 1}
  mine::event lookalike{1};
  // expect neighbour => {__event_ = 2}
  cuda::event_pool neighbour{2};

  // expect stream => cuda::stream handle=0x5150, unique_id=unavailable
  auto stream = cuda::stream::from_native_handle(at<cudaStream_t>(0x5150));
  // expect queue => cuda::stream_ref handle=default, unique_id=unavailable
  cuda::stream_ref queue{cudaStream_t{}};
  // expect legacy => cuda::stream_ref handle=legacy, unique_id=unavailable
  cuda::stream_ref legacy{cudaStreamLegacy};
  // expect per_thread => cuda::stream_ref handle=per-thread, unique_id=unavailable
  cuda::stream_ref per_thread{cudaStreamPerThread};
  // expect unopened => cuda::stream handle=invalid, unique_id=unavailable
  cuda::stream unopened{cuda::no_init};

  // expect device_pool => cuda::device_memory_pool handle=0xd000
  auto device_pool = cuda::device_memory_pool::from_native_handle(at<cudaMemPool_t>(0xd000));
  // expect managed_pool => cuda::managed_memory_pool_ref handle=0xa000
  cuda::managed_memory_pool_ref managed_pool{at<cudaMemPool_t>(0xa000)};
  // expect pinned_pool => cuda::pinned_memory_pool_ref handle=0xb000
  cuda::pinned_memory_pool_ref pinned_pool{at<cudaMemPool_t>(0xb000)};
#if CCCL_VERSION >= 3005000
  // expect no_pool => cuda::pinned_memory_pool handle=0x0
  cuda::pinned_memory_pool no_pool{cuda::no_init};
  // expect shared_pool => cuda::shared_device_memory_pool handle=0xc000, use_count=2
  auto shared_pool = cuda::shared_device_memory_pool::from_native_handle(at<cudaMemPool_t>(0xc000));
  auto pool_copy = shared_pool;
  // expect no_shared_pool => cuda::shared_managed_memory_pool handle=0x0, use_count=0
  cuda::shared_managed_memory_pool no_shared_pool{cuda::no_init};
  keep(no_pool, shared_pool, pool_copy, no_shared_pool);
#endif

  // expect inside => cuda::mr::any_resource<cuda::mr::device_accessible> storage=0x… (in-situ) = {resource = 0x…}
  mr::any_resource<mr::device_accessible> inside{small_resource{}};
  // expect outside => cuda::mr::any_synchronous_resource<cuda::mr::host_accessible> storage=0x… (heap) = {resource = 0x…}
  mr::any_synchronous_resource<mr::host_accessible> outside{fixed_resource<200>{}};
  // expect emptied => cuda::mr::any_resource<cuda::mr::device_accessible> storage=0x0
  mr::any_resource<mr::device_accessible> emptied{small_resource{}};
  emptied.reset();
  // expect moved => cuda::mr::shared_resource<fixed_resource<1>> use_count=0, resource=nullptr
  auto moved = mr::make_shared_resource<small_resource>(small_resource{77});
  // expect counted => cuda::mr::shared_resource<fixed_resource<1>> use_count=2 = {resource = 0x…}
  // expect counted.resource->address => 77
  auto counted = std::move(moved);
  auto counted_copy = counted;

  place(0x10000000, {-5, 22, 94});
  place(0x10001ff8, {7, 8});
  // expect on_host => cuda::buffer<int, cuda::mr::host_accessible> mr=cuda::mr::any_resource<cuda::mr::host_accessible> @ 0x…, stream=0x5150, size=3, align=4, data=0x10000000 (host) = {[0] = -5, [1] = 22, [2] = 94}
  // expect on_host[1] => 22
  cuda::buffer<int, mr::host_accessible> on_host{stream, small_resource{0x10000000}, 3, cuda::no_init};
  // expect on_device => cuda::buffer<double, cuda::mr::device_accessible> mr=cuda::mr::any_resource<cuda::mr::device_accessible> @ 0x…, stream=0x0, size=1000, align=8, data=0x7f0000001000 (device) = <not in dump>
  cuda::buffer<double, mr::device_accessible> on_device{queue, small_resource{0x7f0000001000}, 1000, cuda::no_init};
  // expect cut_short => cuda::buffer<int, cuda::mr::device_accessible, cuda::mr::host_accessible> mr=cuda::mr::any_resource<cuda::mr::device_accessible, cuda::mr::host_accessible> @ 0x…, stream=0x5150, size=3, align=4, data=0x10001ff8 (host/device) = {[0] = 7, [1] = 8, [2] = <not in dump>}
  cuda::buffer<int, mr::device_accessible, mr::host_accessible> cut_short{stream, small_resource{0x10001ff8}, 3,
                                                                          cuda::no_init};
  // expect nothing => cuda::buffer<int, cuda::mr::device_accessible> mr=cuda::mr::any_resource<cuda::mr::device_accessible> @ 0x…, stream=0x5150, size=0, align=4, data=0x0 (device)
  cuda::buffer<int, mr::device_accessible> nothing{stream, small_resource{}, 0, cuda::no_init};

  if (argc > 1) {
    pending = timed;
    queue = stream;
    both[1] = owned;
    inside.reset();
    on_host.data()[1] = 23;
  }
  keep(borrowed, owned, timed, by_reference, pending, unmade, unmade_timed, both, lap, labelled, lookalike, neighbour,
       stream, queue, legacy, per_thread, unopened, device_pool, managed_pool, pinned_pool, inside, outside, emptied,
       moved, counted, counted_copy, on_host, on_device, cut_short, nothing);
  STOP();
}

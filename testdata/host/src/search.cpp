// CUDA values in every place where `cudacore vars` must find them. A comment `found PATH => HANDLE`
// names an event that it lists, and no other may be listed.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cuda/std/array>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/stream>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#include "sample.h"

using cuda::event_ref;

static event_ref event(std::uintptr_t handle) {
  return event_ref{at<cudaEvent_t>(handle)};
}

// found started => 0x101
event_ref started = event(0x101);

namespace app {
// found app::checkpoints[0] => 0x102
// found app::checkpoints[1] => 0x103
static event_ref checkpoints[2] = {event(0x102), event(0x103)};

struct registry {
  static event_ref latest;
};
// found app::registry::latest => 0x104
event_ref registry::latest = event(0x104);
}  // namespace app

// found last_seen => 0x201
// found last_seen => 0x202
thread_local event_ref last_seen{cudaEvent_t{}};

struct task {
  event_ref done;
};

struct job : task {
  std::string name;
  std::vector<event_ref> inputs;
  std::array<event_ref, 1> fixed;
  std::map<std::string, task> by_name;
  std::unordered_map<int, event_ref> by_number;
  std::unique_ptr<task> owned;
  std::shared_ptr<task> shared;
  std::optional<event_ref> maybe, never;
  std::pair<int, event_ref> pair;
  std::tuple<int, event_ref> tuple;
  std::variant<int, event_ref> either;
  std::list<event_ref> chain;
};

struct ring {
  event_ref mark;
  ring* next;
};

struct labelled_event : event_ref {
  int label;
};

struct history : std::vector<event_ref> {};

struct retry : task {
  event_ref done;
};

struct pipeline {
  event_ref flushed;

  // found this->flushed => 0x401
  // found first->mark => 0x402
  // found first->next->mark => 0x403
  // found borrowed => 0x404
  __attribute__((noinline)) void run(ring* first, const event_ref& borrowed, task* nothing, task* wild) {
    keep(*this, first, borrowed, nothing, wild, app::checkpoints);
    STOP();
  }
};

static pthread_barrier_t ready;

static void* worker(void*) {
  last_seen = event(0x202);
  // found awaited => 0x501
  event_ref awaited = event(0x501);
  pthread_barrier_wait(&ready);
  pause();
  return awaited.get();
}

int main() {
  last_seen = event(0x201);
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 64 << 10);
  pthread_barrier_init(&ready, nullptr, 2);
  pthread_t thread;
  pthread_create(&thread, &small_stack, worker, nullptr);
  pthread_barrier_wait(&ready);

  // found work.done => 0x301
  // found work.inputs[0] => 0x302
  // found work.inputs[1] => 0x303
  // found work.fixed[0] => 0x304
  // found work.by_name["load"].done => 0x305
  // found work.by_number[7] => 0x306
  // found work.owned->done => 0x307
  // found work.shared->done => 0x308
  // found *work.maybe => 0x309
  // found work.pair.second => 0x30a
  // found work.tuple[1] => 0x30b
  // found *work.either => 0x30c
  // found work.chain[0] => 0x30d
  job work{{event(0x301)},
           "resize",
           {event(0x302), event(0x303)},
           {event(0x304)},
           {{"load", task{event(0x305)}}},
           {{7, event(0x306)}},
           std::make_unique<task>(task{event(0x307)}),
           std::make_shared<task>(task{event(0x308)}),
           event(0x309),
           std::nullopt,
           {1, event(0x30a)},
           {2, event(0x30b)},
           event(0x30c),
           {event(0x30d)}};
  // found labelled.cuda::event_ref => 0x30e
  labelled_event labelled{event(0x30e), 7};
  // found past[0] => 0x30f
  history past{{event(0x30f)}};
  // found again.task::done => 0x310
  // found again.done => 0x311
  retry again{{event(0x310)}, event(0x311)};
  std::vector<int> large_and_plain(100'000);
  cuda::std::span<int> view{large_and_plain.data(), 2};

  // The callee reaches these too.
  // found line.flushed => 0x401
  // found one.mark => 0x402
  // found one.next->mark => 0x403
  // found two.mark => 0x403
  // found two.next->mark => 0x402
  // found lent => 0x404
  pipeline line{event(0x401)};
  ring one{event(0x402)}, two{event(0x403), &one};
  one.next = &two;
  event_ref lent = event(0x404);
  line.run(&one, lent, nullptr, at<task*>(0xdead0000));
}

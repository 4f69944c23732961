// Classes that the unit which crashes does not know.
#include "derived.h"

namespace {
struct Local : Task {
    void start() override {}
    cudaEvent_t done = event(0x10);
};
} // namespace

namespace app {
struct Named {
    virtual ~Named() = default;
    cudaEvent_t labelled = event(0x20);
};

template <unsigned N> struct SecondBase : Named, Task {
    void start() override {}
    cudaEvent_t done = event(0x21);
    Task *self = this;
};

struct Hiding : virtual Task {
    void start() override {}
    cudaEvent_t priority = event(0x30);
};
} // namespace app

std::vector<std::unique_ptr<Task>> make_tasks() {
    std::vector<std::unique_ptr<Task>> tasks;
    tasks.emplace_back(new Local);
    tasks.emplace_back(new app::SecondBase<2>);
    tasks.emplace_back(new app::Hiding);
    return tasks;
}

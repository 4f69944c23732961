// Events that only the virtual tables lead to.
#include "derived.h"

namespace {
struct Local : Task {
    void start() override {}
    long padding = 1;
    cudaEvent_t other = event(0x40);
};
} // namespace

namespace stage {
enum class Kind { first, second = 5 };
}

std::vector<std::unique_ptr<Task>> tasks;
stage::Kind kind = stage::Kind::second;
Lane lane = compute;
int depths[2] = {8, 9};

[[gnu::noinline]] void crash(Task &current, Task *freed) {
    static volatile cudaEvent_t cached;
    cached = event(0x50);
    asm volatile("ud2" : : "r"(&current), "r"(freed) : "memory");
}

int main() {
    tasks = make_tasks();
    Task *current = new Local, *freed = new Local;
    asm volatile("" : : "r"(freed) : "memory");
    delete freed;
    crash(*current, freed);
}

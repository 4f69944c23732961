// Dies while several exceptions, or only a caught one, are at hand. Its arguments name the death and the terminate handler.
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

struct Base {
    Base() { start(); }
    __attribute__((noinline)) void start() { work(); }
    virtual void work() = 0;
};
struct Worker : Base {
    void work() override {}
};

__attribute__((noinline)) void fail(const char *text) { throw std::runtime_error(text); }
__attribute__((noinline)) void sealed() noexcept { fail("fatal"); }

void fails_too() {
    try {
        fail("the handler's");
    } catch (...) {
        std::abort();
    }
}

void looks() {
    try {
        throw;
    } catch (...) {
    }
    std::abort();
}

void looks_and_fails() {
    try {
        throw;
    } catch (...) {
        fails_too();
    }
}

int main(int argc, char **argv) {
    const std::string how = argv[1], handler = argv[argc - 1];
    if (handler == "fails") std::set_terminate(fails_too);
    if (handler == "looks") std::set_terminate(looks);
    if (handler == "both") std::set_terminate(looks_and_fails);
    try {
        fail(how == "rethrow" ? "fatal" : "handled");
    } catch (const std::exception &) {
        if (how == "pure") Worker();
        if (how == "unjoined") std::thread([] {});
        if (how == "terminate") std::terminate();
        if (how == "rethrow") throw;
        if (how == "noexcept") sealed();
        fail(how == "lines" ? "first\nsecond" : "fatal");
    }
}

// Ends with the exception that its argument names.
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

namespace app {
struct Plain {
    int code;
};
struct Derived : std::out_of_range {
    using out_of_range::out_of_range;
};
struct Reworded : std::runtime_error {
    using runtime_error::runtime_error;
    const char *what() const noexcept override { return "reworded"; }
};
struct Base {
    Base() { start(); }
    void start() { work(); }
    virtual void work() = 0;
};
struct Worker : Base {
    void work() override {}
};
} // namespace app

void fail(const char *how) {
    if (!std::strcmp(how, "plain")) throw app::Plain{3};
    if (!std::strcmp(how, "int")) throw 42;
    if (!std::strcmp(how, "derived")) throw app::Derived("index 9 of 4");
    if (!std::strcmp(how, "reworded")) throw app::Reworded("hidden");
    if (!std::strcmp(how, "long")) throw std::runtime_error(std::string(70000, 'x'));
    if (!std::strcmp(how, "bad_alloc")) throw std::bad_alloc();
    if (!std::strcmp(how, "library")) std::stoi(how);
    throw std::runtime_error("out of device memory"); // in fail
}

void sealed() noexcept { fail(""); }

void give_up() {
    try {
        fail("");
    } catch (...) {
        std::abort();
    }
}

int main(int, char **argv) {
    if (!std::strcmp(argv[1], "pure")) app::Worker();
    if (!std::strcmp(argv[1], "unjoined")) std::thread([] {});
    if (!std::strcmp(argv[1], "handled")) std::thread(give_up).join();
    if (!std::strcmp(argv[1], "noexcept")) sealed();
    if (!std::strcmp(argv[1], "caught")) {
        try {
            fail("");
        } catch (...) {
        }
        std::terminate();
    }
    fail(argv[1]); // in main
}

// Ends with the exception that its first argument names. With a second, a terminate handler saves its text.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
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
struct Context {
    virtual ~Context() {}
    virtual const char *name() const { return "context"; }
    const char *label = "label";
};
struct Second : Context, std::runtime_error {
    Second() : runtime_error("second base") {}
};
struct Shared : Context, virtual std::runtime_error {
    Shared() : runtime_error("virtual base") {}
};
struct SecondReworded : Second {
    const char *what() const noexcept override { return "reworded"; }
};
struct MissingInput : std::filesystem::filesystem_error {
    MissingInput() : filesystem_error("no input", "from", "a/rather/long/path/to/copy/it/to", std::error_code()) {}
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
    if (!std::strcmp(how, "second")) throw app::Second();
    if (!std::strcmp(how, "virtual")) throw app::Shared();
    if (!std::strcmp(how, "second_reworded")) throw app::SecondReworded();
    if (!std::strcmp(how, "input")) throw app::MissingInput();
    if (!std::strcmp(how, "filesystem")) (void)std::filesystem::file_size("no/such/file");
    if (!std::strcmp(how, "stream")) std::ifstream("no/such/file").exceptions(std::ios::failbit);
    if (!std::strcmp(how, "future")) [] { return std::promise<int>().get_future(); }().get();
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

void print_and_abort() {
    try {
        if (std::current_exception()) throw;
    } catch (const std::exception &error) {
        std::fputs(error.what(), std::fopen("what.txt", "w"));
        std::fflush(nullptr);
    }
    std::abort();
}

int main(int argc, char **argv) {
    if (argc > 2) std::set_terminate(print_and_abort);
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

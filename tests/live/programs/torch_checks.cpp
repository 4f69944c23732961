// With -DLIBRARY, a stand-in for PyTorch's libc10 with its names and its exception's layout. Without, a program that uses it.
#include <cstring>
#include <exception>
#include <string>

namespace c10 {
namespace detail {
[[noreturn]] void torchCheckFail(const char *message);
[[noreturn]] void torchInternalAssertFail(const char *message);
} // namespace detail
namespace cuda {
void c10_cuda_check_implementation(int error);
}

#ifdef LIBRARY
struct Error : std::exception {
    std::string message;
    explicit Error(const char *message) : message(message) {}
    const char *what() const noexcept override;
};

const char *Error::what() const noexcept {
    return message.c_str();
}

void detail::torchCheckFail(const char *message) {
    throw Error(message);
}

void detail::torchInternalAssertFail(const char *message) {
    torchCheckFail(message);
}

void cuda::c10_cuda_check_implementation(int error) {
    if (error)
        detail::torchCheckFail("out of memory");
}
#endif
} // namespace c10

#ifndef LIBRARY
#define CHECKER extern "C" __attribute__((noinline)) void
volatile int sink;

CHECKER check_rank(int rank) {
    if (rank)
        c10::detail::torchCheckFail("bad rank"); // in check_rank
}

CHECKER check_shape(int rows) {
    if (rows)
        c10::detail::torchInternalAssertFail("bad shape"); // in check_shape
}

CHECKER check_index(int error) {
    c10::cuda::c10_cuda_check_implementation(error); // in check_index
    sink = 1;
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "rank"))
        check_rank(argc);
    if (!strcmp(argv[1], "shape"))
        check_shape(argc);
    check_index(argc);
    return sink;
}
#endif

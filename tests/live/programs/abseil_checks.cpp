// Checks that fail inside Abseil. The argument picks one.
#include <cstring>
#include <absl/base/internal/raw_logging.h>
#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#define CHECKER extern "C" __attribute__((noinline)) void
volatile int sink;

CHECKER check_rank(int rank) {
    ABSL_RAW_CHECK(rank == 0, "bad rank"); // in check_rank
    sink = 1;
}

CHECKER check_shape(int rows) {
    absl::StatusOr<int> shape = absl::InvalidArgumentError("bad shape");
    sink = *&shape.value() + rows; // in check_shape
}

CHECKER check_index(int index) {
    absl::InlinedVector<int, 2> sizes{1};
    sink = sizes.at(index); // in check_index
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "rank"))
        check_rank(argc);
    if (!strcmp(argv[1], "shape"))
        check_shape(argc);
    if (!strcmp(argv[1], "index"))
        check_index(argc);
    return sink;
}

// Checks that fail inside glog. The argument picks one.
#include <cstring>
#include <glog/logging.h>
#include <glog/raw_logging.h>

#define CHECKER extern "C" __attribute__((noinline)) void
volatile int sink;

CHECKER check_rank(int rank) {
    CHECK_EQ(rank, 0) << "bad rank"; // in check_rank
    sink = 1;
}

CHECKER check_shape(int rows) {
    LOG_IF(FATAL, rows < 9) << "bad shape"; // in check_shape
    sink = 2;
}

CHECKER check_index(int index) {
    RAW_CHECK(index < 1, "bad index"); // in check_index
    sink = 3;
}

CHECKER check_both(int rank) {
    CHECK(rank != 2) << "bad rank"; // in earlier
    puts("between");
    CHECK(rank != 3) << "bad shape"; // in later
    sink = 4;
}

int main(int argc, char **argv) {
    if (argc > 2) {
        google::InitGoogleLogging(argv[0]);
        FLAGS_logtostderr = true;
        google::InstallFailureSignalHandler();
    }
    if (!strcmp(argv[1], "rank"))
        check_rank(argc);
    if (!strcmp(argv[1], "shape"))
        check_shape(argc);
    if (!strcmp(argv[1], "index"))
        check_index(argc);
    if (!strcmp(argv[1], "both"))
        check_both(argc);
    return sink;
}

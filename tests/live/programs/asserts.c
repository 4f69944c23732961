// Fails the assert that its argument's first letter names. An optimiser lets those of one function share a call.
#include <assert.h>
#include <stdio.h>

volatile int seen;

static inline __attribute__((always_inline)) void check_row(int row) {
    assert(row != 'r'); // in check_row
}

static inline __attribute__((always_inline)) void check_column(int column) {
    assert(column != 'c'); // in check_column
}

static inline __attribute__((always_inline)) void check_twice(int depth) {
    assert(depth != 't'); // in check_twice
}

__attribute__((noinline)) void plain(int first, int second, int third) {
    assert(first != '1'); // in first
    assert(second != '2'); // in second
    assert(third != '3'); // in third
}

__attribute__((noinline)) void inlining(int row, int column) {
    check_row(row); // in row
    seen = row;
    check_column(column); // in column
    seen = column;
    check_twice(seen + 1);
    check_twice(seen); // in twice
}

int main(int argc, char **argv) {
    // This leaves on the stack what musl's assert would.
    fprintf(stderr, "%s (%s: %s: %d)\n", "starting", __FILE__, __func__, __LINE__);
    plain(*argv[1], *argv[1], *argv[1]);
    inlining(*argv[1], *argv[1]);
    return seen;
}

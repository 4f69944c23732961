// Functions that are named like a check's helpers. Only some of them are. The argument picks one.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

#define APART extern "C" __attribute__((noinline)) void
int *volatile nowhere;
volatile int sink;

extern "C" __attribute__((noinline, noreturn)) void die(const char *why) {
    fputs(why, stderr);
    abort();
}

[[noreturn]] static inline void throw_error(const char *why) {
    throw std::runtime_error(why);
}

APART load(int count) {
    if (count > 1)
        die("no file\n"); // in load
    sink = 1;
}

APART save(int count) {
    if (count > 1)
        throw_error("no room"); // in save
    sink = 2;
}

APART fatal_error(int count) {
    *nowhere = count; // in fatal_error
    abort();
}

APART recover_from_failure(int count) {
    if (count > 1)
        abort(); // in recover_from_failure
    sink = 3;
}

APART malloc_rows(int count) {
    *nowhere = count; // in malloc_rows
}

APART out_of_memory() {
    *nowhere = 4; // in out_of_memory
}

APART twice(int count) {
    if (sink == 7) // in earlier
        abort();
    puts("between");
    if (count > 1) // in later
        abort();
    sink = 5;
}

APART throws_twice(int count) {
    if (count == 2)
        throw std::runtime_error("two"); // in first throw
    puts("between");
    if (count == 3)
        throw std::runtime_error("three"); // in second throw
    sink = 6;
}

APART logs_first(int count) {
    if (count == 3)
        puts("giving up");
    abort(); // in logs_first
}

int main(int argc, char **argv) {
#define CALL(function) strcmp(argv[1], #function) ? void() : function(argc)
    CALL(load);
    CALL(save);
    CALL(fatal_error);
    CALL(recover_from_failure);
    CALL(malloc_rows);
    CALL(twice);
    CALL(throws_twice);
    CALL(logs_first);
    std::set_new_handler(out_of_memory);
    nowhere = new int[size_t(argc) << 50];
}

// Checks that trap. It is built into the program, or as a library.
static inline __attribute__((always_inline)) void require_positive(int value) {
    if (value < 0)
        __builtin_verbose_trap("check negative", "A <const long int>  (a::b) must be > 0!"); // in require_positive
}

extern "C" __attribute__((noinline)) int verbose(int value) {
    require_positive(value); // in verbose
    return value;
}

extern "C" __attribute__((noinline)) int overflow(int value) {
    return value + (-2147483647 - 1); // in overflow
}

extern "C" __attribute__((noinline)) int merged(int value) {
    if (value == -2)
        __builtin_verbose_trap("first", "is minus two");
    if (value * value == 1)
        __builtin_verbose_trap("second", "is a unit");
    return value;
}

extern "C" __attribute__((noinline)) int plain(int value) {
    if (value < 0)
        __builtin_trap(); // in plain
    return value;
}

extern "C" __attribute__((noinline)) int one_line(int value) {
    value == -2 ? __builtin_verbose_trap("a", "b") : value * value == 1 ? __builtin_verbose_trap("second", "is a unit") : void();
    return value;
}

volatile int large = 2147483647;

extern "C" __attribute__((noinline)) int twice(int value) {
    require_positive(large);
    require_positive(value);
    return value;
}

extern "C" __attribute__((noinline)) int sum(int value) {
    int first = value + large;
    return first + large;
}

extern "C" __attribute__((noinline)) int breakpoint(int value) {
    large = value;
    __builtin_debugtrap(); // in breakpoint
    return large;
}

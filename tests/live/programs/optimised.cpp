// Keeps its variables in every kind of place that an optimiser uses, and then crashes.
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

namespace tuning {
int retries = 4;
const int limit = 512;
namespace {
double ratio = 0.25;
}
} // namespace tuning

struct Span {
    long first;
    long last;
};

volatile long sink;
volatile int seed = 100;
int *volatile nowhere;

// Overwrites every register that a caller may not rely on, and saves those that it may.
APART void crash(int code) {
    sink = code;
#ifdef __x86_64__
    asm volatile("mov $-1, %%rax; mov $-1, %%rcx; mov $-1, %%rdx; mov $-1, %%rsi; mov $-1, %%rdi; mov $-1, %%rbx;"
                 "mov $-1, %%r12; mov $-1, %%r13; mov $-1, %%r14; mov $-1, %%r15; pcmpeqd %%xmm0, %%xmm0" ::
                     : "rax", "rcx", "rdx", "rsi", "rdi", "rbx", "r12", "r13", "r14", "r15", "xmm0");
#else
    asm volatile("mov x0, -1; mov x1, -1; mov x19, -1; mov x20, -1; mov x21, -1; mov x22, -1; fmov d8, 1.0" ::
                     : "x0", "x1", "x19", "x20", "x21", "x22", "d8");
#endif
    *nowhere = 1; // in crash
}

// Nothing keeps `passed` but the caller's record of the call.
APART void forget(int passed) {
    sink = passed;
    crash(55); // in forget
    sink = 0;
}

// `lost` was only ever in a register that calls overwrite.
APART void lose(int lost) {
    sink = lost;
    forget(31); // in lose
    sink = 1;
}

APART void jump(int hop) {
    sink = hop;
    lose(seed); // in jump
}

APART void settle() { sink = 2; }

INLINE void inner(int doubled) {
    const int constant = 77;
    {
        int nested = doubled + 1;
        jump(constant); // in inner
        sink = nested;
    }
}

APART void keep(Span pieces, int kept, double scale) {
    static int calls;
    sink = ++calls;
    int moved = seed + 1;
    sink = moved;
    moved = seed + 2;
    settle();
    inner(kept * 2); // in keep
    sink = pieces.first;
    sink = pieces.last;
    sink = kept;
    sink = moved;
    sink = scale;
}

int main() {
    tuning::retries += seed;
    tuning::ratio *= seed;
    keep({seed + 5, seed + 6}, seed + 7, seed / 8.0); // in main
    return tuning::ratio > tuning::limit;
}

// Faults with values in vector and x87 registers. With an argument, a handler traps on top of that.
#include <signal.h>

typedef int eight __attribute__((vector_size(32)));

__attribute__((noipa)) void store(volatile int* out, eight full, int seed) {
    double on_x87 = seed * -0.625;
    __asm__ volatile("" : "+t"(on_x87));
    *out = seed;
    __asm__ volatile("" : : "x"(full), "f"(on_x87));
}

static void on_fault(int signal) { __builtin_trap(); }

int main(int count, char** arguments) {
    if (count > 1) signal(SIGSEGV, on_fault);
    store(0, (eight){1, 2, 3, 4, 5, 6, 7, 8}, 2);
    return 1;
}

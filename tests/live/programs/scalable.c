// Faults with an SVE vector in a register. The handler's signal frame has it.
#include <arm_sve.h>
#include <signal.h>

__attribute__((noinline)) void store(volatile int* out, svint64_t steps) {
    *out = 1;
    __asm__ volatile("" : : "w"(steps));
}

static void on_fault(int signal) { __builtin_trap(); }

int* volatile nowhere;

int main(void) {
    signal(SIGSEGV, on_fault);
    store(nowhere, svindex_s64(10, 10));
    return 1;
}

// Each macro makes another build whose segments have the same sizes. An argument makes it misbehave before it crashes.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define TWIN __attribute__((noinline, aligned(64)))
#ifndef FACTOR
#define FACTOR 3
#endif

#ifdef SWAPPED
TWIN int twin(volatile int *cell) { return *cell * 5; }
#endif
TWIN int load(volatile int *cell) { return *cell * FACTOR; } // in load
#ifndef SWAPPED
TWIN int twin(volatile int *cell) { return *cell * 5; }
#endif

#ifdef TABLE
int (*const table[])(volatile int *) = {load, twin};
volatile int choice;
#define load table[choice]
#endif

TWIN int relay(volatile int *cell) {
#ifdef SHIFTED
    __asm__ volatile("nop; nop; nop");
#endif
    int value = load(cell); // in relay
#ifndef SHIFTED
    __asm__ volatile("nop; nop; nop");
#endif
    return value + 1;
}

// As a debugger or a hook would, with `twin` as the victim.
static void patch(unsigned char byte, int count) {
    void *page = (void *)((size_t)twin & -4096);
    mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    memset(twin, byte, count);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
}

// An overflow that ends inside the return address.
TWIN static int overflow(void) {
    char *frame = __builtin_frame_address(0);
    memset(frame, 'A', 8);
    frame[8] -= 2;
    return relay(0) + 1;
}

static void in_coroutine(void) { relay(0); }

int main(int count, char **words) {
    static ucontext_t context;
    static char stack[1 << 16];
    const char *deed = count > 1 ? words[1] : "";
    if (*deed == 'b') patch(0xcc, 60);
    if (*deed == 'h') patch(0xe9, 5);
    if (*deed == 'o') return overflow() + 1;
    if (*deed == 'c') {
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, in_coroutine, 0);
        setcontext(&context);
    }
    return relay(0) + 1; // in main
}

// Built with -nostdlib. With an argument, a handler catches the fault and traps.
typedef int ints __attribute__((vector_size(64)));
typedef double doubles __attribute__((vector_size(32)));

__attribute__((noipa)) void store(int *out, ints wide, doubles half, int seed) {
    register ints high __asm__("zmm29") = wide + 100;
    register double scalar __asm__("xmm16") = seed * 0.75;
    register unsigned short mask __asm__("k3") = seed + 500;
    __asm__ volatile("" : "+v"(high), "+v"(scalar), "+Yk"(mask));
    *(volatile int *)out = seed;
    __asm__ volatile("" : : "v"(wide), "v"(half), "v"(high), "v"(scalar), "Yk"(mask));
}

void on_fault(void) { __builtin_trap(); }
void resume(void);
__asm__("resume: mov $15, %rax; syscall");
__asm__(".globl _start; _start: mov (%rsp), %rdi; call main");

int main(int count) {
    long action[4] = {(long)on_fault, 0x4000000, (long)resume}, call = 13;
    register long size __asm__("r10") = 8;
    if (count > 1)
        __asm__ volatile("syscall" : "+a"(call) : "D"(11), "S"(action), "d"(0), "r"(size) : "rcx", "r11", "memory");
    store(0, (ints){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, (doubles){0.5, 1.5, 2.5, 3.5}, 2);
    return 0;
}

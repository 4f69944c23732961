// Dies in a function whose return address is the byte after a trap that never ran.
extern "C" __attribute__((noinline)) void checked(int value) {
    if (value < 0)
        __builtin_verbose_trap("never", "This did not happen"); // in checked
}

int *volatile nowhere;

extern "C" void crash() {
    *nowhere = 1; // in crash
}

int main() {
    auto code = reinterpret_cast<const unsigned char *>(checked);
    while (code[0] != 0x0f || code[1] != 0x0b)
        code++;
    asm volatile("push %0; jmp crash" ::"r"(code + 2));
}

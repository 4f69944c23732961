// Faults in code that it has written itself and told nobody of.
#include <string.h>
#include <sys/mman.h>

__attribute__((noinline)) int launch(int (*code)(int *)) {
    return code(0) + 1; // in launch
}

int main(void) {
    // push %rbp; mov %rsp,%rbp; mov (%rdi),%eax; pop %rbp; ret
    static const char load[] = "\x55\x48\x89\xe5\x8b\x07\x5d\xc3";
    void *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, load, sizeof load);
    return launch((int (*)(int *))page) + 1;
}

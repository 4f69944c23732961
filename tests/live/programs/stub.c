// Faults in a PLT stub, which lld and the AArch64 linkers give no unwind information.
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) int through_stub(void) {
    ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != DT_PLTGOT) entry++;
    // The slots of the stubs follow three words of the loader's.
    mprotect((void *)((entry->d_un.d_ptr + 24) & -4096), 4096, PROT_NONE);
    return getppid() + 1; // in through_stub
}

int main(void) {
    return through_stub() + 1; // in main
}

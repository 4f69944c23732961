// A small JIT compiler's back end: it copies the code of ELF files into memory, and registers them for debuggers.
// The code must need no relocation. Built as a library, it has a descriptor of its own.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct entry { struct entry *next, *previous; char *file; size_t size; };
struct { int version, action; struct entry *changed, *first; } __jit_debug_descriptor = {1};
__attribute__((noinline)) void __jit_debug_register_code(void) { __asm__(""); }

__attribute__((visibility("default"))) void *LOAD(const char *path) {
    struct entry *entry = calloc(1, sizeof *entry);
    entry->size = fread(entry->file = malloc(1 << 16), 1, 1 << 16, fopen(path, "r"));
    Elf64_Ehdr *header = (void *)entry->file;
    Elf64_Shdr *code = (void *)(entry->file + header->e_shoff);
    while (!(code->sh_flags & SHF_EXECINSTR)) code++;
    char *place = mmap((void *)code->sh_addr, code->sh_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code->sh_addr = (size_t)memcpy(place, entry->file + code->sh_offset, code->sh_size);
    if ((entry->next = __jit_debug_descriptor.first)) entry->next->previous = entry;
    __jit_debug_descriptor.first = __jit_debug_descriptor.changed = entry;
    __jit_debug_descriptor.action = 1;
    __jit_debug_register_code();
    return place;
}

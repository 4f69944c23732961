// Calls the library that its first argument names. A second asks for more copies of it first.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "part.h"

static int finish(struct job *job, int step) {
    *job->result = step; // in finish
    return 0;
}

int main(int argc, char **argv) {
    struct job job = {"resize", 42, (int *)0x10};
    void *library = dlopen(argv[1], RTLD_NOW);
#ifdef __GLIBC__
    if (argc > 2) {
        int file = open(argv[1], O_RDONLY);
        mmap(0, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
        library = dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW);
    }
#endif
    return ((typeof(run_job) *)dlsym(library, "run_job"))(&job, finish); // in main
}

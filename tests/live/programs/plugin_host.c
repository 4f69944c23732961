// Runs part.c from a file that is gone by the time of the crash. Its first argument says how, and a second makes it large.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "part.h"

static int finish(struct job *job, int step) {
    *job->result = step; // in finish
    return 0;
}

int main(int count, char **words) {
    char path[32] = "./libpart.so", *buffer = malloc(1 << 16);
    if (strcmp(words[1], "deleted")) {
        int memory = memfd_create("part", 0);
        ssize_t size = write(memory, buffer, read(open(path, O_RDONLY), buffer, 1 << 16));
        if (!strcmp(words[1], "wiped")) explicit_bzero(buffer, size);
        sprintf(path, "/proc/%d/fd/%d", getpid(), memory);
    }
    int (*run)(struct job *, int (*)(struct job *, int)) = dlsym(dlopen(path, RTLD_NOW), "run_job");
    unlink("libpart.so");
    for (int turn = 0; turn < 2000 * (count - 2); turn++) memset(malloc(60000), 1, 60000);
    struct job job = {"resize", 42, (int *)0x10};
    return run(&job, finish) + 1; // in main
}

// Dies in the way that its argument names.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

volatile int zero;

void segv(void) {
    *(volatile int *)0x1234 = 1; // in segv
}

void read_only(void) {
    *(volatile char *)"constant" = 1; // in read_only
}

void wild(void) {
    *(volatile int *)0xdeadbeefdeadbeef = 1; // in wild
}

void bus(void) {
    volatile char *page = mmap(0, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    zero = *page; // in bus
}

void divide(void) {
    zero = 7 / zero; // in divide
}

void aborts(void) {
    abort(); // in aborts
}

void asserts(void) {
    assert(zero == 1 && "zero: it's `one'"); // in asserts
}

void double_free(void) {
    void *volatile block = malloc(24);
    free(block);
    free(block); // in double_free
}

void protector(void) {
    char name[8];
    memset(name, 'A', 24 + zero);
} // in protector

void in_libc(void) {
    zero = fputs((char *)0x1234 + zero, stdout); // in in_libc
}

void in_vdso(void) {
    clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)0x1230); // in in_vdso
}

// glibc has no unwind information for the moment when it starts a thread.
volatile int started;

void *worker(void *unused) {
    while (!started)
        usleep(1000);
    segv(); // in worker
    return 0;
}

void in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    started = 1;
    pthread_join(thread, 0); // in in_thread
}

void stops(void) {
    raise(SIGSTOP); // in stops
}

void waits(void) {
    puts("ready");
    fflush(stdout);
    pause(); // in waits
}

void time_out(int number) { abort(); }

void watchdog(void) {
    signal(SIGALRM, time_out);
    ualarm(2000, 0);
    for (volatile char *page = mmap(0, 1L << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);; page += 4096)
        zero = *page;
}

#define WAY(name) {#name, name}

int main(int argc, char **argv) {
    struct {
        const char *name;
        void (*die)(void);
    } ways[] = {WAY(segv),        WAY(read_only), WAY(wild),    WAY(bus),     WAY(divide),    WAY(aborts), WAY(asserts),
                WAY(double_free), WAY(protector), WAY(in_libc), WAY(in_vdso), WAY(in_thread), WAY(stops),  WAY(waits),
                WAY(watchdog)};
    signal(SIGQUIT, SIG_DFL);
    for (unsigned way = 0; way < sizeof ways / sizeof *ways; way++)
        if (!strcmp(argv[1], ways[way].name))
            ways[way].die(); // in main
}

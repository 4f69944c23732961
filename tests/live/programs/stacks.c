// Leaves the hard stack that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

void (*volatile callback)(void);
int bare(void (*)(void));

void null_call(void) {
    callback(); // in null_call
}

void fault(void) {
    *(volatile int *)0x1234 = 1; // in fault
}

void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number); // in raise_again
}

void on_fault(int flags) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_ONSTACK | flags}, 0);
}

int pong(int depth);

int ping(int depth) {
    return pong(depth + 1) + 1; // in ping
}

int pong(int depth) {
    return ping(depth + 1) + 1; // in pong
}

// glibc has no unwind information for the moment when it starts a thread.
volatile int started;

void *recurse(void *in_thread) {
    while (in_thread && !started)
        sched_yield();
    return (void *)(long)ping(0); // in recurse
}

int wander(void) {
    if (rand() % 3)
        return wander() + 1;
    return wander() + 2;
}

void free_twice(void) {
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_NODEFER}, 0);
    void *volatile block = malloc(24);
    free(block);
    free(block); // in free_twice
}

void give_up(void) {
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_NODEFER}, 0);
    abort(); // in give_up
}

char data[16];

void call_data(void) {
    ((void (*)(void))data)(); // in call_data
}

void huge_frame(void) {
    volatile char buffer[64 << 20];
    buffer[0] = 1; // in huge_frame
}

// Overwrites its own frame record.
void smash(int then_fault) {
    memset(__builtin_frame_address(0), 'A', 16);
    if (then_fault)
        fault(); // in smash
}

void smasher(int then_fault) {
    smash(then_fault); // in smasher
}

void through_bare(void) {
    bare(fault); // in through_bare
}

void run(const char *how) {
    pthread_t thread;
    if (strstr(how, "handler-now")) on_fault(SA_NODEFER);
    if (strstr(how, "handler-later")) on_fault(0);
    if (strstr(how, "no-room")) signal(SIGSEGV, raise_again);
    if (strstr(how, "thread")) pthread_create(&thread, 0, recurse, &thread), started = 1, pthread_join(thread, 0);
    if (strstr(how, "recurse")) recurse(0);
    if (strstr(how, "null")) null_call();
    if (strstr(how, "wander")) wander();
    if (strstr(how, "free")) free_twice();
    if (strstr(how, "give-up")) give_up();
    if (strstr(how, "data")) call_data();
    if (strstr(how, "huge")) huge_frame();
    if (strstr(how, "smash")) smasher(!strstr(how, "return"));
    if (strstr(how, "bare")) through_bare();
    fault(); // in run
}

int main(int argc, char **argv) {
    run(argv[1]); // in main
}

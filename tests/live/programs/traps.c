// Runs the check of checks.cpp that its first argument names, in the way that its second does.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int verbose(int), overflow(int), merged(int), plain(int), one_line(int), twice(int), sum(int), breakpoint(int);
volatile int sink;

__attribute__((noinline)) static void *run_check(void *name) {
    int (*check)(int) = !strcmp(name, "verbose")    ? verbose
                        : !strcmp(name, "overflow") ? overflow
                        : !strcmp(name, "merged")   ? merged
                        : !strcmp(name, "one_line") ? one_line
                        : !strcmp(name, "twice")    ? twice
                        : !strcmp(name, "sum")      ? sum
                        : !strcmp(name, "break")    ? breakpoint
                                                    : plain;
    sink = check(-1); // in run_check
    return 0;
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

// As glog does. The signal is blocked in this thread, so another one takes it.
static void kill_process(int number) {
    signal(number, SIG_DFL);
    kill(getpid(), number);
    pause();
}

static void call_abort(int number) { abort(); }

// The signal is blocked until the handler returns, so it arrives with the PC on the trap.
static void send_another(int number) { raise(SIGQUIT); }

static void on_trap(void (*handler)(int), int flags) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | flags};
    sigaddset(&action.sa_mask, SIGQUIT);
    sigaction(SIGILL, &action, 0);
    sigaction(SIGTRAP, &action, 0);
    signal(SIGQUIT, SIG_DFL);
}

int main(int argc, char **argv) {
    const char *how = argc > 2 ? argv[2] : "";
    if (!strcmp(how, "thread-kill")) on_trap(kill_process, 0);
    if (!strncmp(how, "thread", 6)) {
        pthread_t thread;
        pthread_create(&thread, 0, run_check, argv[1]);
        pthread_join(thread, 0);
    }
    if (!strcmp(how, "raise-now")) on_trap(raise_again, SA_NODEFER);
    if (!strcmp(how, "raise-later")) on_trap(raise_again, 0);
    if (!strcmp(how, "abort")) on_trap(call_abort, 0);
    if (!strcmp(how, "another")) on_trap(send_another, 0);
    sink = !run_check(argv[1]); // in main
}

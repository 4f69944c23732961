// Fails twice, in the ways that its last two arguments name. It is C too.
// With `race` it dies of the first failure after another thread has had the second. With `survive` it dies of the second.
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile int row = 9, column = 9, stage;
const char *volatile text = "not a constant";
const char *second;
int turns[2];
sigjmp_buf recovery;

__attribute__((noinline)) void fail(const char *how) {
    void *volatile block = malloc(24);
    if (!strcmp(how, "row")) assert(row < 8); // in row
    if (!strcmp(how, "column")) assert(column < 8);
    if (!strcmp(how, "computed")) __assert_fail(text, __FILE__, __LINE__, "fail");
    if (!strcmp(how, "free")) free(block), free(block);
    if (!strcmp(how, "pointer")) free((char *)block + 1);
    if (!strcmp(how, "raise")) raise(SIGABRT);
#ifdef __cplusplus
    if (!strcmp(how, "throw")) throw 42;
#endif
    if (!strcmp(how, "abort")) abort();
}

void *fail_second(void *unused) {
    while (stage == 0)
        usleep(1000);
    fail(second);
    return 0;
}

// The first thread's `abort` goes on when this returns, and the second's never does.
// The second is held in a write that cannot finish, since QEMU saves stale registers for a thread that runs.
void take_turns(int number) {
    static char more_than_fits[2 << 20];
    if (++stage == 2)
        write(turns[1], more_than_fits, sizeof more_than_fits);
    read(turns[0], more_than_fits, 1);
}

void recover(int number) {
    signal(SIGABRT, SIG_DFL);
    siglongjmp(recovery, 1);
}

int main(int argc, char **argv) {
    pthread_t thread;
    second = argv[3];
    pipe(turns);
    if (!strcmp(argv[1], "race")) pthread_create(&thread, 0, fail_second, 0);
    signal(SIGABRT, !strcmp(argv[1], "race") ? take_turns : recover);
    fail(sigsetjmp(recovery, 1) ? second : argv[2]);
    return stage;
}

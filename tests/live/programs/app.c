// Writes through a bad pointer, in a callback from part.c.
#include "part.h"

int launches = 3;
__thread long app_ticket = 5;

static int finish(struct job *job, int step) {
    *job->result = step; // in finish
    return 0;
}

int main(void) {
    struct job job = {"resize", 42, (int *)0x10};
    launches++;
    app_ticket++;
    return run_job(&job, finish) + 1; // in main
}

// The half of the app that can be built as a library.
#include "part.h"

int jobs_run = 10;
__thread int part_depth = 20;

static inline __attribute__((always_inline)) int step_job(struct job *job, int (*finish)(struct job *, int)) {
    int step = 7;
    return finish(job, step) + 1; // in step_job
}

int run_job(struct job *job, int (*finish)(struct job *, int)) {
    jobs_run++;
    part_depth++;
    return step_job(job, finish) + 1; // in run_job
}

// What app.c and part.c share.
struct job {
    const char *name;
    int size;
    int *result;
};

int run_job(struct job *job, int (*finish)(struct job *, int));

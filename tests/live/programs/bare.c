// Built with no unwind tables.
static volatile int sink;

__attribute__((noinline)) static int bare_inner(void (*callback)(void)) {
    volatile long padding[4] = {1, 2, 3, 4};
    callback();
    return sink + padding[1];
}

int bare(void (*callback)(void)) {
    return bare_inner(callback) + sink;
}
